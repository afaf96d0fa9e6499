//! Anonymous walks (GraLSP Def. 2) and their distributions (Eqs. 2 and 3).

mod anonymize;
mod catalog;
mod distribution;

pub use anonymize::anonymize;
pub use catalog::Catalog;
pub(crate) use catalog::Traces;
pub use distribution::{Distribution, walk_distribution};

use crate::NONE;
use crate::simd::not_this_loop;

/// Walks that are labelled together, one in each vector lane.
const GROUP: usize = 16;

/// Labels each position of [`GROUP`] walks by first visit, from 1; padding gets 0.
/// `nodes` and `labels` hold one entry for each position.
#[inline(always)]
fn label(nodes: &[[u32; GROUP]], labels: &mut [[u32; GROUP]]) {
    let mut distinct = [0; GROUP];
    for (position, node) in nodes.iter().enumerate() {
        let mut known = [0; GROUP];
        for (earlier, label) in nodes[..position].iter().zip(&*labels) {
            not_this_loop();
            for lane in 0..GROUP {
                known[lane] |= label[lane] & u32::from(earlier[lane] == node[lane]).wrapping_neg();
            }
        }
        for lane in 0..GROUP {
            let fresh = u32::from((known[lane] == 0) & (node[lane] != NONE));
            distinct[lane] += fresh;
            known[lane] |= distinct[lane] & fresh.wrapping_neg();
        }
        labels[position] = known;
    }
}
