//! Sixteen floats at once, for loops that keep their sums in registers.
//!
//! The compiler vectorises plain loops well, but not sums that live across a loop. Code that is
//! generic over [`Lanes`] is written once, and [`with_lanes`] compiles it for each level.

use std::array::from_fn;

/// Floats in one value.
pub(crate) const LANES: usize = 16;

/// Operations on sixteen floats. Every level rounds alike, but for [`Lanes::mul_add`].
///
/// A value of a type other than [`Portable`] may be made only inside [`with_lanes`], which knows
/// that the CPU has its instructions. That is the invariant of each `unsafe` block below.
pub(crate) trait Lanes: Copy {
    fn new(values: [f32; LANES]) -> Self;
    fn to_array(self) -> [f32; LANES];
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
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
        add: $add:path, mul: $mul:path, lower: $lower:expr, upper: $upper:expr $(,)?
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

            #[inline(always)]
            fn add(mut self, other: Self) -> Self {
                for i in 0..$count {
                    // SAFETY: see `Lanes`.
                    self.0[i] = unsafe { $add(self.0[i], other.0[i]) };
                }
                self
            }

            #[inline(always)]
            fn mul(mut self, other: Self) -> Self {
                for i in 0..$count {
                    // SAFETY: see `Lanes`.
                    self.0[i] = unsafe { $mul(self.0[i], other.0[i]) };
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
    add: _mm512_add_ps, mul: _mm512_mul_ps, lower: _mm512_slli_epi32::<16>, upper: _mm512_and_si512,
});
#[cfg(target_arch = "x86_64")]
lanes!(Avx2([__m256; 2], __m256i) {
    add: _mm256_add_ps, mul: _mm256_mul_ps, lower: _mm256_slli_epi32::<16>, upper: _mm256_and_si256,
});

#[cfg(target_arch = "aarch64")]
use std::arch::aarch64::*;
#[cfg(target_arch = "aarch64")]
lanes!(Neon([float32x4_t; 4], uint32x4_t) {
    add: vaddq_f32, mul: vmulq_f32, lower: vshlq_n_u32::<16>, upper: vandq_u32,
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
