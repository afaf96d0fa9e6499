#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each block only calls intrinsics on values, and every 64-bit Arm CPU has NEON"
)]

use std::arch::aarch64::*;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use super::{STRIP, Vectors};

pub(super) struct Neon;

impl Vectors for Neon {
    const LANES: usize = 4;
    const POINTS: usize = 4;
    type Words = int16x8_t;
    /// The two codes of a word are summed apart, and joined at the end.
    type Sums = [int32x4_t; 2];

    #[inline(always)]
    fn zero() -> Self::Sums {
        cast([0_i32; 8])
    }

    #[inline(always)]
    fn load(words: &[u32]) -> int16x8_t {
        pod_read_unaligned(cast_slice(&words[..4]))
    }

    #[inline(always)]
    fn splat(word: u32) -> int16x8_t {
        cast(unsafe { vdupq_n_u32(word) })
    }

    #[inline(always)]
    fn add_products([low, high]: Self::Sums, a: int16x8_t, b: int16x8_t) -> Self::Sums {
        unsafe { [vmlal_s16(low, vget_low_s16(a), vget_low_s16(b)), vmlal_high_s16(high, a, b)] }
    }

    #[inline(always)]
    fn store([low, high]: Self::Sums, to: &mut [i32]) {
        to[..4].copy_from_slice(&cast::<_, [i32; 4]>(unsafe { vpaddq_s32(low, high) }));
    }

    #[inline(always)]
    fn at_most(values: &[f32; STRIP], limits: &[f32; STRIP]) -> u32 {
        let (values, limits): ([float32x4_t; 8], [float32x4_t; 8]) = (cast(*values), cast(*limits));
        let mut bits: uint32x4_t = cast([0_u32; 4]);
        for i in 0..8 {
            let weights = cast([1_u32, 2, 4, 8].map(|bit| bit << (4 * i)));
            bits = unsafe { vorrq_u32(bits, vandq_u32(vcleq_f32(values[i], limits[i]), weights)) };
        }
        unsafe { vaddvq_u32(bits) }
    }
}
