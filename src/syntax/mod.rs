//! Text to tree: the lexer, the parser and name resolution.

pub mod ast;
mod habits;
mod layout;
pub mod lexer;
mod parser;
mod resolver;
pub mod scope;
pub mod walk;

pub use layout::{MAX_BRACKETS, MAX_DEPTH, is_incomplete};
pub use parser::parse;
pub use resolver::{resolve, resolve_with};

/// How many faults one file reports. Later ones mostly follow from these.
const MAX_FAULTS: usize = 20;
