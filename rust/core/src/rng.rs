//! The seed rule: draw `t` of row `r` is a fixed function of the seed, `r` and `t`.
//!
//! Each row has a SplitMix64 stream of its own, started from the mixed seed and row number.
//! Changing anything here changes every user's walks.

/// SplitMix64's increment.
const STEP: u64 = 0x9e37_79b9_7f4a_7c15;
const ROW_STEP: u64 = 0xd1b5_4a32_d192_ed03;

/// SplitMix64's output function: a bijection in which each input bit affects every output bit.
#[inline(always)]
pub(crate) fn mix(mut z: u64) -> u64 {
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// The draws of one row.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stream(u64);

impl Stream {
    #[inline(always)]
    pub(crate) fn new(seed: u64, row: u64) -> Self {
        let base = mix(seed.wrapping_add(STEP));
        Self(mix(base.wrapping_add(row.wrapping_mul(ROW_STEP))))
    }

    #[inline(always)]
    pub(crate) fn draw(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(STEP);
        mix(self.0)
    }

    #[inline(always)]
    pub(crate) fn below(&mut self, bound: usize) -> usize {
        crate::size(((u128::from(self.draw()) * bound as u128) >> 64) as u64)
    }

    /// Uniform in `[0, 1)`.
    #[inline(always)]
    pub(crate) fn unit(&mut self) -> f64 {
        (self.draw() >> 11).cast_signed() as f64 / (1_u64 << 53) as f64
    }

    /// `count` distinct numbers below `bound`, or all of them, in ascending order
    /// (Floyd's algorithm).
    pub(crate) fn distinct(&mut self, count: usize, bound: usize) -> Vec<usize> {
        if count >= bound {
            return (0..bound).collect();
        }
        let mut chosen = Vec::with_capacity(count);
        for top in bound - count..bound {
            let pick = self.below(top + 1);
            match chosen.binary_search(&pick) {
                Ok(_) => chosen.push(top),
                Err(place) => chosen.insert(place, pick),
            }
        }
        chosen
    }
}
