//! Lane programs: their recorded form, the passes over it, and the machine that runs many cells at once.

pub mod graph;
