//! Points rounded to 16-bit integers, whose products are exact and twice as fast as `f32`'s.

use super::Search;
use super::shortlist::Margin;
use super::space::dot;
use crate::exec::ranges;
use crate::memory::zeroed;
use crate::simd::{prefetch, prefetch_all, vectorized};
use crate::{NONE, Result, narrow, single};

/// Rows that lie side by side in a [`Block`]; a tile of products is this wide.
pub(super) const STRIP: usize = 32;
/// The norm of each code. Products of two then fit in 32 bits.
const CODE_NORM: f64 = 32767.0;

/// One row of codes, two in each word. The squared distance between two points is estimated as
/// `a.norm + b.norm - a.scale * b.scale * dot(a, b)`.
#[derive(Clone, Copy)]
pub(super) struct Point<'a> {
    /// Word `t` is `words[t * stride]`. The stride is 1, or [`STRIP`] in a block.
    pub(super) words: &'a [u32],
    pub(super) stride: usize,
    pub(super) scale: f32,
    pub(super) norm: f32,
}

/// Codes, one row after the other.
pub(super) struct Codes {
    /// Words in a row.
    pub(super) width: usize,
    words: Vec<u32>,
    /// Each point's scale and norm.
    sizes: Vec<[f32; 2]>,
}

/// Rounds `point`. Returns the size of one unit of the code, and its squared norm in such units.
#[inline(always)]
fn encode(point: &[f64], words: &mut [u32]) -> [f64; 2] {
    // Adding this leaves the nearest integer in the low bits, in any vector instruction set.
    const SHIFT: f64 = (3_u64 << 51) as f64;
    let unit = dot(point, point).sqrt() / CODE_NORM;
    let per_unit = if unit.is_normal() { unit.recip() } else { 0.0 };
    for (code, value) in bytemuck::cast_slice_mut::<u32, u16>(words).iter_mut().zip(point) {
        *code = u16::try_from((value * per_unit + SHIFT).to_bits() & 0xffff).unwrap_or_default();
    }
    let codes = bytemuck::cast_slice(words);
    [unit, f64::from(product(codes, codes))]
}

#[inline(always)]
fn product(a: &[i16], b: &[i16]) -> i32 {
    a.iter().zip(b).fold(0, |sum, (&a, &b)| sum.wrapping_add(i32::from(a) * i32::from(b)))
}

/// Turns the rows of a search into codes about one centre.
pub(super) struct Coder<'a> {
    search: &'a Search<'a>,
    centre: Vec<f64>,
}

impl<'a> Coder<'a> {
    pub(super) fn new(search: &'a Search<'a>) -> Self {
        Self { search, centre: centre(search) }
    }

    /// Writes each row's words, and what [`encode`] returns.
    fn write(&self, rows: &[u32], words: &mut [u32], sizes: &mut [[f64; 2]]) {
        let mut point = vec![0.0; self.centre.len()];
        let outputs = words.chunks_mut(point.len().div_ceil(2)).zip(sizes);
        for (&row, (words, size)) in rows.iter().zip(outputs) {
            self.search.space.embed(row, &mut point);
            *size = vectorized(
                #[inline(always)]
                || {
                    point.iter_mut().zip(&self.centre).for_each(|(value, centre)| *value -= centre);
                    encode(&point, words)
                },
            );
        }
    }

    /// The codes of a few rows, in units of a `radius` that no point passes.
    pub(super) fn codes(&self, rows: &[u32], radius: f64) -> Result<Codes> {
        let mut codes = Codes::zeroed(rows.len(), self.centre.len())?;
        let mut sizes = vec![[0.0; 2]; rows.len()];
        self.write(rows, &mut codes.words, &mut sizes);
        codes.set_sizes(&sizes, radius);
        Ok(codes)
    }

    /// The margin of codes in such units.
    pub(super) fn margin(&self, radius: f64) -> Margin {
        let error = 0.5 * (self.centre.len() as f64).sqrt();
        Margin::new(error / (CODE_NORM - error), self.search.space.noise() / radius)
    }
}

/// The median of each coordinate over a few rows: near the bulk, whatever the outliers.
fn centre(search: &Search) -> Vec<f64> {
    let dim = search.space.dim();
    let sample = search.rows.iter().step_by(search.rows.len().div_ceil(63));
    let mut points = vec![0.0; sample.len() * dim];
    sample.zip(points.chunks_mut(dim)).for_each(|(&row, point)| search.space.embed(row, point));
    let median = |column| {
        let mut values: Vec<f64> = points[column..].iter().step_by(dim).copied().collect();
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    (0..dim).map(median).collect()
}

impl Codes {
    fn zeroed(len: usize, dim: usize) -> Result<Self> {
        let width = dim.div_ceil(2);
        let words = zeroed(&[len, width], "the search's copy of x")?;
        Ok(Self { width, words, sizes: vec![[0.0; 2]; len] })
    }

    fn set_sizes(&mut self, sizes: &[[f64; 2]], radius: f64) {
        for (i, &[unit, norm]) in sizes.iter().enumerate() {
            let unit = unit / radius;
            self.sizes[i] = [unit * std::f64::consts::SQRT_2, unit * unit * norm].map(single);
        }
    }

    /// Codes for the rows of a search, centred and scaled into the unit ball.
    pub(super) fn of(search: &Search) -> Result<(Self, Margin)> {
        let (len, dim, coder) = (search.rows.len(), search.space.dim(), Coder::new(search));
        let mut codes = Self::zeroed(len, dim)?;
        let mut sizes: Vec<[f64; 2]> = zeroed(&[len], "the search's copy of x")?;
        // An item fills whole huge pages, so that threads seldom fault on the same.
        let step = ((1 << 21) / dim).min(len / (4 * search.exec.threads())).max(256);
        let parts = codes.words.chunks_mut(step * codes.width).zip(sizes.chunks_mut(step));
        search.exec.for_each(parts.zip(search.rows.chunks(step)), |((words, sizes), rows)| {
            coder.write(rows, words, sizes);
            Ok(())
        })?;
        let largest = sizes.iter().fold(0.0, |a: f64, size| a.max(size[0]));
        let radius = (largest * CODE_NORM).max(1e-300);
        codes.set_sizes(&sizes, radius);
        Ok((codes, coder.margin(radius)))
    }

    /// Codes for points that are already in the units of other codes.
    pub(super) fn of_points(points: &[f64], dim: usize) -> Result<Self> {
        let mut codes = Self::zeroed(points.len() / dim, dim)?;
        let pairs = points.chunks(dim).zip(codes.words.chunks_mut(codes.width));
        let sizes: Vec<_> = pairs.map(|(point, words)| encode(point, words)).collect();
        codes.set_sizes(&sizes, 1.0);
        Ok(codes)
    }

    pub(super) fn len(&self) -> usize {
        self.sizes.len()
    }

    #[inline(always)]
    pub(super) fn point(&self, i: usize) -> Point<'_> {
        let [scale, norm] = self.sizes[i];
        Point { words: self.point_words(i), stride: 1, scale, norm }
    }

    /// Point `points[i]`, where these are asked for in order. A later one is fetched meanwhile.
    #[inline(always)]
    pub(super) fn scattered(&self, points: &[u32], i: usize) -> Point<'_> {
        self.prefetch(points.get(i + 8..i + 9).unwrap_or_default());
        self.point(points[i] as usize)
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, points: &[u32]) {
        for &point in points {
            let words = self.point_words(point as usize);
            prefetch_all(words);
            prefetch(words, words.len() - 1);
            prefetch(&self.sizes, point as usize);
        }
    }

    #[inline(always)]
    fn point_words(&self, i: usize) -> &[u32] {
        &self.words[i * self.width..][..self.width]
    }

    #[inline(always)]
    fn values(&self, i: usize) -> &[i16] {
        bytemuck::cast_slice(self.point_words(i))
    }

    /// Adds point `i` to `total`.
    #[inline(always)]
    pub(super) fn add_to(&self, i: usize, total: &mut [f64]) {
        let unit = f64::from(self.point(i).scale) / std::f64::consts::SQRT_2;
        total
            .iter_mut()
            .zip(self.values(i))
            .for_each(|(sum, &code)| *sum += unit * f64::from(code));
    }

    /// The estimate between two points: the same bits as a tile gives.
    #[inline(always)]
    pub(super) fn estimate(&self, i: usize, j: usize) -> f32 {
        let (a, b) = (self.point(i), self.point(j));
        estimate([a.norm, b.norm], [a.scale, b.scale], product(self.values(i), self.values(j)))
    }
}

/// The same in both directions and on every CPU.
#[inline(always)]
pub(super) fn estimate(norms: [f32; 2], scales: [f32; 2], dot: i32) -> f32 {
    (norms[0] + norms[1]) - (scales[0] * scales[1]) * dot as f32
}

/// One word of each row of a strip.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Line(pub(super) [u32; STRIP]);

// SAFETY: integers without padding.
unsafe impl bytemuck::Zeroable for Line {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Line {}

/// Codes in strips, as the tile kernel reads its columns. Padding has a norm of NaN, so that no
/// estimate to it passes any limit.
pub(super) struct Block {
    pub(super) len: usize,
    pub(super) width: usize,
    pub(super) lines: Vec<Line>,
    pub(super) scales: Vec<[f32; STRIP]>,
    pub(super) norms: Vec<[f32; STRIP]>,
    /// What the caller calls each point; [`NONE`] for padding.
    pub(super) names: Vec<u32>,
}

impl Block {
    pub(super) fn new(codes: &Codes, members: &[u32], name: impl Fn(u32) -> u32) -> Result<Self> {
        let (strips, width) = (members.len().div_ceil(STRIP), codes.width);
        let mut block = Self {
            len: members.len(),
            width,
            lines: zeroed(&[strips, width], "the search's copy of x")?,
            scales: vec![[0.0; STRIP]; strips],
            norms: vec![[f32::NAN; STRIP]; strips],
            names: vec![NONE; strips * STRIP],
        };
        codes.prefetch(&members[..members.len().min(8)]);
        for (i, &member) in members.iter().enumerate() {
            let (point, strip, lane) = (codes.scattered(members, i), i / STRIP, i % STRIP);
            for (line, &word) in block.lines[strip * width..].iter_mut().zip(point.words) {
                line.0[lane] = word;
            }
            (block.scales[strip][lane], block.norms[strip][lane]) = (point.scale, point.norm);
            block.names[i] = name(member);
        }
        Ok(block)
    }

    /// All of `codes`, named by position.
    pub(super) fn of_all(codes: &Codes) -> Result<Self> {
        Self::new(codes, &(0..narrow(codes.len())).collect::<Vec<_>>(), |i| i)
    }

    #[inline(always)]
    pub(super) fn point(&self, i: usize) -> Point<'_> {
        let (strip, lane) = (i / STRIP, i % STRIP);
        let words: &[u32] = bytemuck::cast_slice(&self.lines[strip * self.width..][..self.width]);
        Point {
            words: &words[lane..],
            stride: STRIP,
            scale: self.scales[strip][lane],
            norm: self.norms[strip][lane],
        }
    }
}

/// Consecutive positions, in groups of at most `size`.
pub(super) fn runs(len: usize, size: usize) -> Vec<Vec<u32>> {
    ranges(len, size).map(|run| run.map(narrow).collect()).collect()
}
