//! Every algorithm of graphgait. This crate knows nothing of Python.
//!
//! Long calls take an [`Exec`], which holds the thread count and the way to interrupt them.
//! No result depends on the thread count or on the [`simd::Level`].

#[cfg(not(all(target_pointer_width = "64", target_endian = "little")))]
compile_error!("graphgait needs a 64-bit little-endian target");

mod error;
mod exec;
pub mod graph;
pub mod knn;
mod lanes;
pub mod limits;
pub mod links;
pub mod memory;
pub mod pattern;
pub mod products;
mod rng;
pub mod sample;
pub mod simd;
pub mod skipgram;
pub mod store;
pub mod structure;
pub mod text;
pub mod trees;
pub mod walk;

pub use error::{Error, Result};
pub use exec::{Exec, available_threads};

/// Stands for "no node": the padding after a dead end, which Python reads as -1.
pub const NONE: u32 = u32::MAX;

/// Narrows a count that is at most [`limits::MAX_NODES`] by construction.
#[expect(clippy::cast_possible_truncation)]
#[inline(always)]
pub(crate) fn narrow(count: usize) -> u32 {
    debug_assert!(count <= u32::MAX as usize);
    count as u32
}

/// Widens exactly: the target is 64-bit.
#[expect(clippy::cast_possible_truncation)]
#[inline(always)]
pub(crate) fn size(value: u64) -> usize {
    value as usize
}

/// Rounds to single precision.
#[expect(clippy::cast_possible_truncation)]
#[inline(always)]
pub(crate) fn single(value: f64) -> f32 {
    value as f32
}
