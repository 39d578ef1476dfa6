//! netrig: a small language for cognitive models, and its interpreter.

pub mod diagnostic;
pub mod figures;
pub mod files;
pub mod kernels;
pub mod lanes;
pub mod syntax;
