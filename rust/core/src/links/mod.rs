//! Candidates for new links, and statistics of pairs of nodes.
//!
//! Shared neighbours and short paths are all entries of products of sparse matrices. [`best`] finds
//! the largest entries of some rows, and [`entries`] given ones. Neither forms the product.
//!
//! Both are called for one block of nodes after another, so they do not check the whole matrices
//! each time. An index that is out of bounds panics.

mod best;
mod entries;
mod forms;

pub use best::{Allowed, Best, Budget, best};
pub use entries::{MOST_LEFTS, entries};
pub use forms::forms;

/// Pairs between a prefetch and its use.
const AHEAD: usize = 4;
