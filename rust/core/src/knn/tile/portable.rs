use super::{STRIP, Vectors};

pub(super) struct Portable;

impl Vectors for Portable {
    const LANES: usize = 4;
    const POINTS: usize = 2;
    type Words = [i16; 8];
    type Sums = [i32; 8];

    #[inline(always)]
    fn zero() -> Self::Sums {
        [0; 8]
    }

    #[inline(always)]
    fn load(words: &[u32]) -> Self::Words {
        bytemuck::pod_read_unaligned(bytemuck::cast_slice(&words[..4]))
    }

    #[inline(always)]
    fn splat(word: u32) -> Self::Words {
        bytemuck::cast([word; 4])
    }

    #[inline(always)]
    fn add_products(sums: Self::Sums, a: Self::Words, b: Self::Words) -> Self::Sums {
        std::array::from_fn(|i| sums[i].wrapping_add(i32::from(a[i]) * i32::from(b[i])))
    }

    #[inline(always)]
    fn store(sums: Self::Sums, to: &mut [i32]) {
        (0..4).for_each(|lane| to[lane] = sums[2 * lane].wrapping_add(sums[2 * lane + 1]));
    }

    #[inline(always)]
    fn at_most(values: &[f32; STRIP], limits: &[f32; STRIP]) -> u32 {
        (0..STRIP).fold(0, |bits, lane| bits | u32::from(values[lane] <= limits[lane]) << lane)
    }
}
