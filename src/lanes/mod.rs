//! Lane programs: their recorded form, the passes over it, and the machine that runs many cells at once.

pub mod graph;

mod cost;
mod divergence;
mod dump;
mod lower;
mod machine;
mod passes;
mod program;
mod refill;
#[cfg(test)]
mod tests;
mod walk;

pub use cost::UNKNOWN_TRIPS;
pub use machine::{Batch, Progress};
pub use program::{Program, first_loop};
pub mod recorder;
