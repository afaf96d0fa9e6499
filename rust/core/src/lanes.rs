//! Sixteen floats at once, for loops that keep their sums in registers.
//!
//! The compiler vectorises plain loops well, but not sums that live across a loop. Code that is
//! generic over [`Lanes`] is written once, and [`with_lanes`] compiles it for each level.

use std::array::from_fn;

/// Floats in one value.
pub(crate) const LANES: usize = 16;

/// Operations on sixteen floats. Every level rounds alike.
///
/// A value of a type other than [`Portable`] may be made only inside [`with_lanes`], which knows
/// that the CPU has its instructions. That is the invariant of each `unsafe` block below.
pub(crate) trait Lanes: Copy {
    fn new(values: [f32; LANES]) -> Self;
    fn to_array(self) -> [f32; LANES];
    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    /// The smaller of each two lanes, where neither is NaN.
    fn at_most(self, other: Self) -> Self;
    /// The sums of lanes 0 and 1, 2 and 3, and so on: eight of `self`, then eight of `other`.
    fn add_pairs(self, other: Self) -> Self;
    /// The bfloat16 values in the lower and in the upper halves of the words.
    fn halves(words: &[u32; LANES]) -> [Self; 2];

    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self::new([value; LANES])
    }
}

/// Plain loops.
#[derive(Clone, Copy)]
pub(crate) struct Portable([f32; LANES]);

impl Lanes for Portable {
    #[inline(always)]
    fn new(values: [f32; LANES]) -> Self {
        Self(values)
    }

    #[inline(always)]
    fn to_array(self) -> [f32; LANES] {
        self.0
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] + other.0[i]))
    }

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] * other.0[i]))
    }

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] - other.0[i]))
    }

    #[inline(always)]
    fn div(self, other: Self) -> Self {
        Self(from_fn(|i| self.0[i] / other.0[i]))
    }

    #[inline(always)]
    fn at_most(self, other: Self) -> Self {
        Self(from_fn(|i| if self.0[i] < other.0[i] { self.0[i] } else { other.0[i] }))
    }

    #[inline(always)]
    fn add_pairs(self, other: Self) -> Self {
        let both = [self.0, other.0];
        Self(from_fn(|i| both.as_flattened()[2 * i] + both.as_flattened()[2 * i + 1]))
    }

    #[inline(always)]
    fn halves(words: &[u32; LANES]) -> [Self; 2] {
        [
            Self(words.map(|w| f32::from_bits(w << 16))),
            Self(words.map(|w| f32::from_bits(w & !0xffff))),
        ]
    }
}

/// Implements [`Lanes`] for an array of one CPU's vectors, given its operations on one vector.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
macro_rules! lanes {
    ($name:ident([$floats:ty; $count:literal], $words:ty) {
        lane_by_lane: { $($method:ident: $operation:path),* },
        add_pairs: $add_pairs:path, lower: $lower:expr, upper: $upper:expr $(,)?
    }) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name([$floats; $count]);

        impl Lanes for $name {
            #[inline(always)]
            fn new(values: [f32; LANES]) -> Self {
                Self(bytemuck::cast(values))
            }

            #[inline(always)]
            fn to_array(self) -> [f32; LANES] {
                bytemuck::cast(self.0)
            }

            $(
                #[inline(always)]
                fn $method(mut self, other: Self) -> Self {
                    for i in 0..$count {
                        // SAFETY: see `Lanes`.
                        self.0[i] = unsafe { $operation(self.0[i], other.0[i]) };
                    }
                    self
                }
            )*

            #[inline(always)]
            fn add_pairs(mut self, other: Self) -> Self {
                let both = [self.0, other.0];
                let both = both.as_flattened();
                for i in 0..$count {
                    // SAFETY: see `Lanes`.
                    self.0[i] = unsafe { $add_pairs(both[2 * i], both[2 * i + 1]) };
                }
                self
            }

            #[inline(always)]
            fn halves(words: &[u32; LANES]) -> [Self; 2] {
                let [mut lower, mut upper] = [bytemuck::cast::<_, [$words; $count]>(*words); 2];
                let mask = bytemuck::cast::<_, [$words; $count]>([!0xffff_u32; LANES]);
                for i in 0..$count {
                    // SAFETY: see `Lanes`.
                    (lower[i], upper[i]) = unsafe { ($lower(lower[i]), $upper(upper[i], mask[i])) };
                }
                [Self(bytemuck::cast(lower)), Self(bytemuck::cast(upper))]
            }
        }
    };
}

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;
#[cfg(target_arch = "x86_64")]
lanes!(Avx512([__m512; 1], __m512i) {
    lane_by_lane: {
        add: _mm512_add_ps, sub: _mm512_sub_ps, mul: _mm512_mul_ps, div: _mm512_div_ps,
        at_most: _mm512_min_ps
    },
    add_pairs: add_pairs_512, lower: _mm512_slli_epi32::<16>, upper: _mm512_and_si512,
});
#[cfg(target_arch = "x86_64")]
lanes!(Avx2([__m256; 2], __m256i) {
    lane_by_lane: {
        add: _mm256_add_ps, sub: _mm256_sub_ps, mul: _mm256_mul_ps, div: _mm256_div_ps,
        at_most: _mm256_min_ps
    },
    add_pairs: add_pairs_256, lower: _mm256_slli_epi32::<16>, upper: _mm256_and_si256,
});

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f")]
#[inline]
fn add_pairs_512(a: __m512, b: __m512) -> __m512 {
    let even = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    let odd = _mm512_add_epi32(even, _mm512_set1_epi32(1));
    _mm512_add_ps(_mm512_permutex2var_ps(a, even, b), _mm512_permutex2var_ps(a, odd, b))
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
#[inline]
fn add_pairs_256(a: __m256, b: __m256) -> __m256 {
    // The sums come in the order a, b, a, b, two at a time.
    let sums = _mm256_castps_pd(_mm256_hadd_ps(a, b));
    _mm256_castpd_ps(_mm256_permute4x64_pd::<0b11_01_10_00>(sums))
}

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "aarch64")]
lanes!(Neon([float32x4_t; 4], uint32x4_t) {
    lane_by_lane: {
        add: vaddq_f32, sub: vsubq_f32, mul: vmulq_f32, div: vdivq_f32, at_most: vminq_f32
    },
    add_pairs: vpaddq_f32, lower: vshlq_n_u32::<16>, upper: vandq_u32,
});

/// Evaluates the expression with the type `$lanes` set to that of the level in use, and compiled
/// for that level. All that it calls must be `#[inline(always)]`.
macro_rules! with_lanes {
    ($lanes:ident => $work:expr) => {{
        use $crate::simd::Level;
        match $crate::simd::level() {
            #[cfg(target_arch = "x86_64")]
            Level::Avx512 => $crate::lanes::with_lanes!(@as $lanes = Avx512, $work),
            #[cfg(target_arch = "x86_64")]
            Level::Avx2 => $crate::lanes::with_lanes!(@as $lanes = Avx2, $work),
            #[cfg(target_arch = "aarch64")]
            Level::Neon => $crate::lanes::with_lanes!(@as $lanes = Neon, $work),
            Level::Portable => $crate::lanes::with_lanes!(@as $lanes = Portable, $work),
        }
    }};
    (@as $lanes:ident = $level:ident, $work:expr) => {{
        type $lanes = $crate::lanes::$level;
        $crate::simd::vectorized_at(
            $crate::simd::Level::$level,
            #[inline(always)]
            || $work,
        )
    }};
}
pub(crate) use with_lanes;
