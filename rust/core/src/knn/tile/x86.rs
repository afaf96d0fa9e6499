#![expect(
    clippy::undocumented_unsafe_blocks,
    reason = "each block only calls intrinsics on values; `Vectors` says why the CPU has them"
)]

use std::arch::x86_64::*;

use bytemuck::{cast, cast_slice, pod_read_unaligned};

use super::{STRIP, Vectors};

pub(super) struct Avx2;

impl Vectors for Avx2 {
    const LANES: usize = 8;
    const POINTS: usize = 4;
    type Words = __m256i;
    type Sums = __m256i;

    #[inline(always)]
    fn zero() -> __m256i {
        cast([0_u32; 8])
    }

    #[inline(always)]
    fn load(words: &[u32]) -> __m256i {
        pod_read_unaligned(cast_slice(&words[..8]))
    }

    #[inline(always)]
    fn splat(word: u32) -> __m256i {
        unsafe { _mm256_set1_epi32(word.cast_signed()) }
    }

    #[inline(always)]
    fn add_products(sums: __m256i, a: __m256i, b: __m256i) -> __m256i {
        unsafe { _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)) }
    }

    #[inline(always)]
    fn store(sums: __m256i, to: &mut [i32]) {
        to[..8].copy_from_slice(&cast::<_, [i32; 8]>(sums));
    }

    #[inline(always)]
    fn at_most(values: &[f32; STRIP], limits: &[f32; STRIP]) -> u32 {
        let (values, limits): ([__m256; 4], [__m256; 4]) = (cast(*values), cast(*limits));
        let mut passes = [Self::zero(); 4];
        for i in 0..4 {
            passes[i] = cast(unsafe { _mm256_cmp_ps::<_CMP_LE_OQ>(values[i], limits[i]) });
        }
        let [a, b, c, d] = passes;
        // Packing works within each half of a vector, so the groups of four need reordering.
        let bytes =
            unsafe { _mm256_packs_epi16(_mm256_packs_epi32(a, b), _mm256_packs_epi32(c, d)) };
        let order = cast([0, 4, 1, 5, 2, 6, 3, 7]);
        unsafe { _mm256_movemask_epi8(_mm256_permutevar8x32_epi32(bytes, order)) }.cast_unsigned()
    }
}

pub(super) struct Avx512;

impl Vectors for Avx512 {
    const LANES: usize = 16;
    const POINTS: usize = 8;
    type Words = __m512i;
    type Sums = __m512i;

    #[inline(always)]
    fn zero() -> __m512i {
        cast([0_u32; 16])
    }

    #[inline(always)]
    fn load(words: &[u32]) -> __m512i {
        pod_read_unaligned(cast_slice(&words[..16]))
    }

    #[inline(always)]
    fn splat(word: u32) -> __m512i {
        unsafe { _mm512_set1_epi32(word.cast_signed()) }
    }

    #[inline(always)]
    fn add_products(sums: __m512i, a: __m512i, b: __m512i) -> __m512i {
        unsafe { _mm512_dpwssd_epi32(sums, a, b) }
    }

    #[inline(always)]
    fn store(sums: __m512i, to: &mut [i32]) {
        to[..16].copy_from_slice(&cast::<_, [i32; 16]>(sums));
    }

    #[inline(always)]
    fn at_most(values: &[f32; STRIP], limits: &[f32; STRIP]) -> u32 {
        let (values, limits): ([__m512; 2], [__m512; 2]) = (cast(*values), cast(*limits));
        let low = unsafe { _mm512_cmp_ps_mask::<_CMP_LE_OQ>(values[0], limits[0]) };
        let high = unsafe { _mm512_cmp_ps_mask::<_CMP_LE_OQ>(values[1], limits[1]) };
        u32::from(high) << 16 | u32::from(low)
    }
}
