//! The product kernel: estimates from a few points to a strip of a block, in registers.
//!
//! It is written here because the matrix crates have no 16-bit integer product, and because
//! comparing estimates with their limits before they leave the registers is half of the speed.

use super::codes::{Block, Line, Point, STRIP, estimate};
use crate::simd::{self, Level};

/// Points in a tile.
const HEIGHT: usize = 8;
/// Words of each point that lie together.
const SPAN: usize = 64;
/// Some words of a tile's points, at fixed distances, so that one register addresses them all.
type Span = [[u32; SPAN]; HEIGHT];

/// The vector operations of one instruction set. Only [`sweep`] names an implementation, and
/// only one that the CPU has, which is what makes their intrinsics safe.
pub(super) trait Vectors {
    /// 32-bit lanes in a vector.
    const LANES: usize;
    /// Points whose sums fit in the registers at once.
    const POINTS: usize;
    type Words: Copy;
    type Sums: Copy;

    fn zero() -> Self::Sums;
    fn load(words: &[u32]) -> Self::Words;
    fn splat(word: u32) -> Self::Words;
    /// Adds, in each lane, the products of the two pairs of 16-bit codes.
    fn add_products(sums: Self::Sums, a: Self::Words, b: Self::Words) -> Self::Sums;
    fn store(sums: Self::Sums, to: &mut [i32]);
    /// A bit for each value that is at most its limit.
    fn at_most(values: &[f32; STRIP], limits: &[f32; STRIP]) -> u32;
}

/// Takes the estimates of a sweep.
pub(super) trait Sink {
    /// The points from the `first` on need only so many of the block's rows. They get whole strips.
    #[inline(always)]
    fn columns(&self, _first: usize) -> usize {
        usize::MAX
    }
    /// The estimates from the `i`-th point to the given strip.
    fn take<V: Vectors>(&mut self, i: usize, strip: usize, estimates: &[f32; STRIP]);
}

/// Estimates the distances from `count` points to all of a block.
pub(super) fn sweep<'a>(
    count: usize,
    point: impl Fn(usize) -> Point<'a>,
    block: &Block,
    sink: &mut impl Sink,
) {
    match simd::level() {
        Level::Portable => sweep_with::<portable::Portable>(count, point, block, sink),
        // SAFETY: `level` returns only what the CPU has.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe {
            simd::with_avx2(
                #[inline(always)]
                || sweep_with::<x86::Avx2>(count, point, block, sink),
            );
        },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe {
            simd::with_avx512(
                #[inline(always)]
                || sweep_with::<x86::Avx512>(count, point, block, sink),
            );
        },
        #[cfg(target_arch = "aarch64")]
        Level::Neon => sweep_with::<neon::Neon>(count, point, block, sink),
    }
}

#[inline(always)]
fn sweep_with<'a, V: Vectors>(
    count: usize,
    point: impl Fn(usize) -> Point<'a>,
    block: &Block,
    sink: &mut impl Sink,
) {
    let mut packed = vec![[[0; SPAN]; HEIGHT]; block.width.div_ceil(SPAN)];
    let mut dots = [[0; STRIP]; HEIGHT];
    for first in (0..count).step_by(HEIGHT) {
        let height = HEIGHT.min(count - first);
        let (mut scales, mut norms) = ([0.0; HEIGHT], [0.0; HEIGHT]);
        for r in 0..height {
            let point = point(first + r);
            (scales[r], norms[r]) = (point.scale, point.norm);
            for (span, words) in packed.iter_mut().zip(point.words.chunks(SPAN * point.stride)) {
                if point.stride == 1 {
                    span[r][..words.len()].copy_from_slice(words);
                } else {
                    for (word, line) in span[r].iter_mut().zip(words.chunks(STRIP)) {
                        simd::not_this_loop();
                        *word = line[0];
                    }
                }
            }
        }
        let strips = 0..sink.columns(first).div_ceil(STRIP);
        for (strip, lines) in strips.zip(block.lines.chunks_exact(block.width)) {
            products::<V>(&packed, lines, block.len - strip * STRIP, &mut dots);
            let (other_scales, other_norms) = (block.scales[strip], block.norms[strip]);
            for r in 0..height {
                let mut estimates = [0.0; STRIP];
                for lane in 0..STRIP {
                    estimates[lane] = estimate(
                        [norms[r], other_norms[lane]],
                        [scales[r], other_scales[lane]],
                        dots[r][lane],
                    );
                }
                sink.take::<V>(first + r, strip, &estimates);
            }
        }
    }
}

/// For at least the `wanted` first rows of a strip.
#[inline(always)]
fn products<V: Vectors>(
    packed: &[Span],
    lines: &[Line],
    wanted: usize,
    dots: &mut [[i32; STRIP]; HEIGHT],
) {
    for top in (0..HEIGHT).step_by(V::POINTS) {
        for left in (0..STRIP).step_by(2 * V::LANES) {
            if left >= wanted {
                break;
            }
            let mut sums = [[V::zero(); 2]; HEIGHT];
            for (words, lines) in packed.iter().zip(lines.chunks(SPAN)) {
                for (t, line) in (0..SPAN).zip(lines) {
                    let columns = [V::load(&line.0[left..]), V::load(&line.0[left + V::LANES..])];
                    for r in 0..V::POINTS {
                        let word = V::splat(words[top + r][t]);
                        sums[r] = [
                            V::add_products(sums[r][0], word, columns[0]),
                            V::add_products(sums[r][1], word, columns[1]),
                        ];
                    }
                }
            }
            for r in 0..V::POINTS {
                V::store(sums[r][0], &mut dots[top + r][left..]);
                V::store(sums[r][1], &mut dots[top + r][left + V::LANES..]);
            }
        }
    }
}

/// Calls `visit` with the position of each set bit.
#[inline(always)]
pub(super) fn each_bit(mut bits: u32, mut visit: impl FnMut(usize)) {
    while bits != 0 {
        visit(bits.trailing_zeros() as usize % STRIP);
        bits &= bits - 1;
    }
}

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;
