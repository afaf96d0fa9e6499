//! The sizes beyond which input is refused. Edges are limited by memory alone.

/// Nodes of a graph, and rows of a kNN search: numbers are 32-bit and signed.
pub const MAX_NODES: usize = i32::MAX as usize;
/// Nodes in one walk.
pub const MAX_WALK_LENGTH: usize = 100_000_000;
/// Nodes in a pattern. There are 678,570 full-length patterns at 12, and six times more at 13.
pub const MAX_PATTERN_LENGTH: usize = 12;
/// Bytes in one line of a text file.
pub const MAX_LINE_BYTES: usize = 64 << 20;
/// Magnitude of a kNN coordinate: sums of squares must stay finite in double precision.
pub const MAX_COORDINATE: f64 = 1e150;
