use crate::error::require;
use crate::products::Sparse;
use crate::rng::Stream;
use crate::{Result, narrow};

/// GraLSP's Eq. 12, for `count` rows of `shares` drawn at random: two different patterns that
/// are more frequent in the row than in `mean`, and one that is less frequent. A row without
/// such patterns adds nothing.
pub fn pattern_triples(
    shares: Sparse<f64>,
    mean: &[f64],
    count: usize,
    seed: u64,
) -> Result<Vec<[u32; 3]>> {
    require!(
        shares.columns == mean.len() && shares.indptr.len() > 1,
        "the distribution does not fit its mean"
    );
    let seen: Vec<u32> = (0..narrow(mean.len())).filter(|&c| mean[c as usize] > 0.0).collect();
    let (mut triples, mut over, mut not_under) = (Vec::new(), Vec::new(), Vec::new());
    for i in 0..count {
        let mut stream = Stream::new(seed, i as u64);
        let (columns, values) = shares.row(stream.below(shares.rows()));
        over.clear();
        not_under.clear();
        for (&column, &share) in columns.iter().zip(values) {
            if share > mean[column as usize] {
                over.push(column);
            }
            if share >= mean[column as usize] {
                not_under.push(column);
            }
        }
        if over.len() < 2 || not_under.len() >= seen.len() {
            continue;
        }
        let first = over.swap_remove(stream.below(over.len()));
        let second = over[stream.below(over.len())];
        // The r-th of the seen patterns, not counting those that are not under-represented.
        let mut r = stream.below(seen.len() - not_under.len());
        for &column in &not_under {
            r += usize::from(column <= seen[r]);
        }
        triples.push([first, second, seen[r]]);
    }
    Ok(triples)
}
