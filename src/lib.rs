//! netrig: a small language for cognitive models, and its interpreter. Start at [`session::Session`].

pub mod builtins;
pub mod checkpoint;
pub mod cli;
pub mod diagnostic;
pub mod eval;
pub mod figures;
pub mod files;
pub mod help;
pub mod kernels;
pub mod lanes;
pub mod library;
pub mod network;
pub mod papers;
#[cfg(feature = "python")]
mod python;
pub mod search;
pub mod session;
mod shadows;
pub mod syntax;
pub mod value;
