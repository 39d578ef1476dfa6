//! The functions written in Rust, one file a topic. Each is declared once, with its text and example.

mod arrays;
mod figures;
mod files;
mod fitting;
mod math;
mod networks;
mod random;
mod saved_networks;
mod statistics;
mod system;
mod tables;

use crate::eval::Builtin;

/// Each topic's title, and its built-ins.
pub const TOPICS: &[(&str, &[Builtin])] = &[
    ("Arithmetic", math::BUILTINS),
    ("Reductions and statistics", statistics::BUILTINS),
    ("Arrays and lists", arrays::BUILTINS),
    ("Tables and patterns", tables::BUILTINS),
    ("Randomness", random::BUILTINS),
    ("Semirings and networks", networks::BUILTINS),
    ("Fitting", fitting::BUILTINS),
    ("Files", files::BUILTINS),
    ("Figures", figures::BUILTINS),
    ("Output and errors", system::BUILTINS),
];

pub fn all() -> impl Iterator<Item = &'static Builtin> {
    TOPICS.iter().flat_map(|(_, builtins)| *builtins)
}
