//! What the encoders draw at each training step.

mod neighbours;
mod receptive;
mod triples;

pub use neighbours::{relabel, sample_arcs};
pub use receptive::{Receptive, Terms, receptive_terms};
pub use triples::pattern_triples;
