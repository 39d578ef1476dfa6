//! Text to tree: the lexer, the parser and name resolution.

pub mod ast;
pub mod scope;
