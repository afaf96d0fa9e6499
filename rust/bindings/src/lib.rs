//! `graphgait._native`: arrays in and out, errors and signals. The algorithms are in the core
//! crate, and the Python layer brings every array into the exact type and layout taken here.

mod arrays;
mod call;
mod graph;
mod knn;
mod links;
mod skipgram;
mod store;
mod structure;
mod text;
mod training;
mod trees;
mod walks;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use graphgait_core::limits;

    #[pymodule_export]
    use crate::call::{
        CellError, available_threads, ensure_memory, force_simd, memory_available, memory_capacity,
        simd_levels,
    };
    #[pymodule_export]
    use crate::graph::Csr;
    #[pymodule_export]
    use crate::knn::{knn, knn_sparse};
    #[pymodule_export]
    use crate::links::{
        best_targets, mine_rules, pair_signals, rule_witnesses, sample_targets, source_vectors,
    };
    #[pymodule_export]
    use crate::skipgram::train_skipgram;
    #[pymodule_export]
    use crate::store::{Stored, checksum, write_arrays};
    #[pymodule_export]
    use crate::structure::{clustering, partition, smooth};
    #[pymodule_export]
    use crate::text::{Names, Text, order_ids, parse_dates, parse_number};
    #[pymodule_export]
    use crate::training::{
        gated_sum, pattern_triples, receptive_terms, relabel, sample_arcs, sparse_times_dense,
    };
    #[pymodule_export]
    use crate::trees::{bin_columns, grow_tree, sum_trees};
    #[pymodule_export]
    use crate::walks::{Timeline, Walks, anonymize, pattern_count, patterns};

    #[pymodule_export]
    #[expect(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");
    #[pymodule_export]
    const BLANKS: [&str; 16] = graphgait_core::text::BLANKS;
    #[pymodule_export]
    const MAX_NODES: usize = limits::MAX_NODES;
    #[pymodule_export]
    const MAX_WALK_LENGTH: usize = limits::MAX_WALK_LENGTH;
    #[pymodule_export]
    const MAX_PATTERN_LENGTH: usize = limits::MAX_PATTERN_LENGTH;
    #[pymodule_export]
    const MAX_LINE_BYTES: usize = limits::MAX_LINE_BYTES;
}
