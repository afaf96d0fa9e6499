//! The largest entries in some rows of a product of sparse matrices.

use std::ops::Range;

use crate::error::require;
use crate::exec::ranges;
use crate::graph::Graph;
use crate::memory::append;
use crate::products::Sparse;
use crate::rng::mix;
use crate::simd::{prefetch, prefetch_all};
use crate::{Exec, Result, size};

/// Which nodes may be proposed to a node. It itself never is.
#[derive(Clone, Copy, Default)]
pub struct Allowed<'a> {
    /// Its neighbours here may not.
    pub linked: Option<&'a Graph>,
    /// With two sides, only those of the other side may.
    pub num_left: Option<usize>,
    /// All nodes, each side by itself, in the order in which they fill a short row; or none.
    pub fillers: &'a [u32],
}

/// Bounds the work for one row. Beyond it, a part of each long row stands for the whole.
#[derive(Clone, Copy)]
pub struct Budget {
    /// The most entries that are read from one row of either matrix.
    pub per_row: usize,
    /// The most that are read in all.
    pub total: usize,
}

/// Compressed sparse rows, with the columns of each ascending.
#[derive(Default)]
pub struct Best {
    /// Row `i` is at `indptr[i]..indptr[i + 1]`.
    pub indptr: Vec<usize>,
    /// The columns.
    pub indices: Vec<u32>,
    /// The entries; 0 for a filler.
    pub values: Vec<f32>,
}

/// One of the equal parts of `0..len` that have at most `most` places. `salt` says which.
fn window(len: usize, most: usize, salt: u64) -> Range<usize> {
    if len <= most {
        return 0..len;
    }
    let parts = len.div_ceil(most);
    let part = size(mix(salt) % parts as u64);
    part * len / parts..(part + 1) * len / parts
}

/// One row of the product. All sums are 0 between rows.
struct Row {
    sums: Vec<f32>,
    /// The first `count` are the columns that have a sum.
    touched: Vec<u32>,
    count: usize,
    /// A sum's inverted bits above its column, so that the best sort first.
    keys: Vec<u64>,
}

impl Row {
    fn add(&mut self, factor: f32, columns: &[u32], values: &[f32]) {
        if self.touched.len() <= self.count + columns.len() {
            self.touched.resize(2 * (self.count + columns.len()) + 1, 0);
        }
        let (sums, touched, mut count) = (&mut self.sums[..], &mut self.touched[..], self.count);
        for (&column, value) in columns.iter().zip(values) {
            let sum = &mut sums[column as usize];
            touched[count] = column;
            count += usize::from(sum.to_bits() == 0);
            *sum += factor * value;
        }
        self.count = count;
    }

    /// Adds up the rows of `b` that a row of the first matrix names.
    fn multiply(&mut self, row: (&[u32], &[f32]), b: Sparse<f32>, budget: Budget, node: u32) {
        let taken = window(row.0.len(), budget.per_row, node.into());
        let (middles, factors) = (&row.0[taken.clone()], &row.1[taken]);
        let work = |most: usize| -> usize {
            middles.iter().map(|&middle| b.row(middle as usize).0.len().min(most)).sum()
        };
        middles.iter().for_each(|&middle| prefetch(b.indptr, middle as usize));
        let mut most = budget.per_row;
        while most > 1 && work(most) > budget.total {
            most /= 2;
        }
        for (place, (&middle, &factor)) in middles.iter().zip(factors).enumerate() {
            if let Some(&later) = middles.get(place + super::AHEAD) {
                let (columns, values) = b.row(later as usize);
                prefetch_all(columns);
                prefetch_all(values);
            }
            let (columns, values) = b.row(middle as usize);
            let taken = window(columns.len(), most, u64::from(node) << 32 | u64::from(middle));
            self.add(factor, &columns[taken.clone()], &values[taken]);
        }
    }

    /// Moves the `k` best that `node` is allowed to the end of `out`.
    fn choose(&mut self, node: u32, k: usize, allowed: Allowed, out: &mut Best) {
        let linked = allowed.linked.map_or(&[][..], |g| &g.indices()[g.row(node as usize)]);
        let side = match allowed.num_left {
            Some(left) if (node as usize) < left => left..self.sums.len(),
            Some(left) => 0..left,
            None => 0..self.sums.len(),
        };
        linked.iter().chain([&node]).for_each(|&column| self.sums[column as usize] = 0.0);
        let keys = &mut self.keys;
        keys.clear();
        for &column in &self.touched[..std::mem::take(&mut self.count)] {
            let sum = std::mem::take(&mut self.sums[column as usize]);
            if sum > 0.0 && side.contains(&(column as usize)) {
                keys.push(u64::from(!sum.to_bits()) << 32 | u64::from(column));
            }
        }
        if keys.len() > k {
            keys.select_nth_unstable(k);
            keys.truncate(k);
        }
        // From here on the column is above, and the sum below.
        keys.iter_mut().for_each(|key| *key = (*key ^ 0xffff_ffff << 32).rotate_left(32));
        keys.sort_unstable();
        let (found, column_of) = (keys.len(), |key: &u64| (key >> 32) as u32);
        for &filler in allowed.fillers.get(side).unwrap_or_default() {
            if keys.len() == k {
                break;
            }
            let is_found = keys[..found].binary_search_by_key(&filler, column_of).is_ok();
            if !is_found && filler != node && linked.binary_search(&filler).is_err() {
                keys.push(u64::from(filler) << 32);
            }
        }
        keys.sort_unstable();
        out.indices.extend(keys.iter().map(column_of));
        out.values.extend(keys.iter().map(|key| f32::from_bits(column_of(&(key << 32)))));
        out.indptr.push(out.indices.len());
    }
}

/// For each of `nodes`, the `k` largest positive entries in its row of `a @ b`, which `rows` gives.
/// Ties go to the lower column. No entry of either matrix may be negative.
pub fn best(
    (a, b): (Sparse<f32>, Sparse<f32>),
    (rows, nodes): (&[u32], &[u32]),
    k: usize,
    allowed: Allowed,
    budget: Budget,
    exec: &Exec,
) -> Result<Best> {
    require!(a.columns == b.rows() && rows.len() == nodes.len(), "the factors do not fit");
    let mut all = Best { indptr: vec![0], ..Best::default() };
    exec.expect(nodes.len());
    exec.ordered(
        ranges(nodes.len(), 128),
        || Row { sums: vec![0.0; b.columns], touched: Vec::new(), count: 0, keys: Vec::new() },
        |row, places| {
            let mut some = Best::default();
            for place in places {
                row.multiply(a.row(rows[place] as usize), b, budget, nodes[place]);
                row.choose(nodes[place], k, allowed, &mut some);
            }
            Ok(some)
        },
        |some| {
            exec.advance(some.indptr.len());
            all.indptr.extend(some.indptr.iter().map(|end| all.indices.len() + end));
            append(&mut all.indices, &some.indices, "the candidates")?;
            append(&mut all.values, &some.values, "the candidates")
        },
    )?;
    Ok(all)
}
