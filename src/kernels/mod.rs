//! SIMD loops and random streams. Nothing here knows the language.
//!
//! An [`Op`] is planned into a step, which holds the addresses of its operands. Planning checks
//! every size, once; running a step checks nothing. [`Bank`] keeps its steps, and [`apply`] plans
//! one, runs it and drops it.

#![allow(clippy::needless_range_loop, reason = "counted loops over registers unroll without an iterator to inline")]

mod allocator;
mod bank;
mod chain;
mod draw;
mod eager;
mod element;
mod flat;
mod fold;
mod index;
mod kth;
mod lengthy;
mod machine;
mod math;
mod memory;
#[cfg(target_arch = "x86_64")]
mod native;
mod op;
mod order;
mod outer;
mod packed;
mod plan;
mod product;
mod samplers;
mod step;
mod stream;
mod tile;
mod vector;
mod ziggurat;

pub use allocator::Allocator;
pub use bank::{Bank, Call, Place, Straight};
pub use chain::{fusable, is_brief};
pub use eager::{apply, combine_in_place, scalar, scatter};
pub use op::*;
pub(crate) use step::each_lane;
pub use stream::Stream;

/// The elements or lanes that a kernel works on at once.
pub const BLOCK: usize = 32;
/// The most lanes in a bank. A bank's width is 1, `BLOCK` or this.
pub const MAX_WIDTH: usize = 64;
