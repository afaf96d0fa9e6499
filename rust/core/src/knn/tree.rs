//! Exact search in few dimensions, where a k-d tree rules out most pairs unseen.

use super::shortlist::{Margin, Shortlists};
use super::{Finish, Search};
use crate::exec::ranges;
use crate::memory::zeroed;
use crate::simd::vectorized;
use crate::{Result, narrow, single};

const LEAF: usize = 32;

/// A query visits about `3^dim` leaves at worst; all pairs cost a few nanoseconds a leaf.
pub(super) fn suits(search: &Search) -> bool {
    let dim = search.space.dim();
    dim <= 12 && search.rows.len() >= (40 * search.k + 300) << dim
}

/// Node `i` has the children `2i` and `2i + 1`; leaf `l` is node `leaves + l`.
struct Tree {
    dim: usize,
    leaves: usize,
    /// The axis and the value at which each inner node splits.
    splits: Vec<(usize, f64)>,
    /// For each leaf and axis, the coordinates of its points; NaN for padding.
    coordinates: Vec<[f64; LEAF]>,
    /// The points of each leaf in turn, as positions among the rows of the search.
    order: Vec<u32>,
}

impl Tree {
    fn members(&self, leaf: usize) -> &[u32] {
        &self.order
            [leaf * self.order.len() / self.leaves..(leaf + 1) * self.order.len() / self.leaves]
    }

    fn new(search: &Search, points: &[f64]) -> Result<Self> {
        let (len, dim) = (search.rows.len(), search.space.dim());
        let leaves = len.div_ceil(LEAF).next_power_of_two();
        let at = |i: u32, axis: usize| points[i as usize * dim + axis];
        let mut order: Vec<u32> = (0..narrow(len)).collect();
        let mut splits = vec![(0, 0.0)];
        for nodes in (0..leaves.ilog2()).map(|level| 1_usize << level) {
            let edge = |node: usize, nodes: usize| node * len / nodes;
            let parts = crate::exec::pieces(
                &mut order,
                (0..nodes).map(|i| edge(i + 1, nodes) - edge(i, nodes)),
            );
            splits.extend(search.exec.map(parts.into_iter().enumerate(), |(node, members)| {
                let spread = |axis| {
                    let values =
                        members.iter().step_by(members.len() / 32 + 1).map(|&i| at(i, axis));
                    let (low, high) =
                        values.fold((f64::MAX, f64::MIN), |(l, h), v| (l.min(v), h.max(v)));
                    high - low
                };
                let axis = (0..dim)
                    .map(|axis| (axis, spread(axis)))
                    .max_by(|a, b| a.1.total_cmp(&b.1))
                    .map_or(0, |a| a.0);
                let middle = edge(2 * node + 1, 2 * nodes) - edge(node, nodes);
                let median = members
                    .select_nth_unstable_by(middle, |&a, &b| at(a, axis).total_cmp(&at(b, axis)))
                    .1;
                Ok((axis, at(*median, axis)))
            })?);
        }
        let mut tree = Self { dim, leaves, splits, coordinates: Vec::new(), order };
        let mut coordinates: Vec<[f64; LEAF]> = zeroed(&[leaves, dim], "the search tree")?;
        for (i, values) in coordinates.iter_mut().enumerate() {
            let members = tree.members(i / dim);
            *values =
                std::array::from_fn(|lane| members.get(lane).map_or(f64::NAN, |&m| at(m, i % dim)));
        }
        tree.coordinates = coordinates;
        Ok(tree)
    }
}

struct Query<'s, 'a> {
    tree: &'s Tree,
    rows: &'s [u32],
    lists: &'s mut Shortlists<'a>,
    list: usize,
    member: u32,
    point: &'s [f64],
    /// Scales squared distances into the range of single precision.
    scale: f64,
    /// The squared distance along each axis to the box in hand.
    gaps: &'s mut [f64],
}

impl Query<'_, '_> {
    fn descend(&mut self, node: usize) {
        let Some(&(axis, split)) = self.tree.splits.get(node) else {
            return self.scan(node - self.tree.leaves);
        };
        let offset = self.point[axis] - split;
        let near = 2 * node + usize::from(offset >= 0.0);
        self.descend(near);
        let before = std::mem::replace(&mut self.gaps[axis], offset * offset);
        if single(self.gaps.iter().sum::<f64>() * self.scale) <= self.lists.limit(self.list) {
            self.descend(near ^ 1);
        }
        self.gaps[axis] = before;
    }

    fn scan(&mut self, leaf: usize) {
        vectorized(
            #[inline(always)]
            || {
                let mut sums = [0.0; LEAF];
                for (values, own) in
                    self.tree.coordinates[leaf * self.tree.dim..].iter().zip(self.point)
                {
                    (0..LEAF)
                        .for_each(|lane| sums[lane] += (values[lane] - own) * (values[lane] - own));
                }
                let estimates = sums.map(|sum| single(sum * self.scale));
                let passing = super::exact::at_most(&estimates, self.lists.limit(self.list));
                let members = self.tree.members(leaf);
                super::tile::each_bit(
                    passing,
                    #[inline(always)]
                    |lane| {
                        if members[lane] != self.member {
                            self.lists.offer(
                                self.list,
                                estimates[lane],
                                self.rows[members[lane] as usize],
                            );
                        }
                    },
                );
                if passing != 0 && self.lists.limit(self.list) == f32::INFINITY {
                    self.lists.tighten(self.list, 0);
                }
            },
        );
    }
}

pub(super) fn run(search: &Search, finish: Finish) -> Result<()> {
    let (len, dim) = (search.rows.len(), search.space.dim());
    let mut points: Vec<f64> = zeroed(&[len, dim], "the search tree")?;
    search.exec.for_each(
        points.chunks_mut(dim << 12).zip(search.rows.chunks(1 << 12)),
        |(points, rows)| {
            points
                .chunks_mut(dim)
                .zip(rows)
                .for_each(|(point, &row)| search.space.embed(row, point));
            Ok(())
        },
    )?;
    // Distances far below the largest coordinate still get estimates of their own.
    let unit = points.iter().fold(1e-130, |largest: f64, v| largest.max(v.abs())) * 1e-15;
    let margin = Margin::new(0.0, search.space.noise() / unit);
    let tree = Tree::new(search, &points)?;
    search.exec.expect(len);
    search.exec.for_each(ranges(len, 256), |queries| {
        let members = &tree.order[queries];
        let owners = members.iter().map(|&i| (search.rows[i as usize], 0.0)).collect();
        let (lists, gaps) =
            (&mut Shortlists::new(search, margin, false, owners)?, &mut vec![0.0; dim]);
        for (list, &member) in members.iter().enumerate() {
            let point = &points[member as usize * dim..][..dim];
            Query {
                tree: &tree,
                rows: search.rows,
                lists,
                list,
                member,
                point,
                scale: unit.powi(-2),
                gaps,
            }
            .descend(1);
            if list % 32 == 31 {
                search.exec.check()?;
            }
        }
        search.exec.advance(members.len());
        lists.finish(finish)
    })
}
