//! What the default embedding measures of a graph: communities, where walks lead, and triangles.

mod closure;
mod partition;
mod smooth;

pub use closure::closure;
pub use partition::partition;
pub use smooth::{Signal, Step, smooth};
