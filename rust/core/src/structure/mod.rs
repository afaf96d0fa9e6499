//! What the default embedding measures of a graph: communities, where walks lead, and triangles.

mod clustering;
mod partition;
mod smooth;
mod tally;

pub use clustering::clustering;
pub use partition::{Louvain, partition};
pub use smooth::{Signal, Step, smooth};
