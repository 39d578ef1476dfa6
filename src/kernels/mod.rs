//! SIMD loops and random streams. Nothing here knows the language.

mod op;

pub use op::*;
