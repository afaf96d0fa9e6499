//! The choice of vector instructions at run time.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::{Error, Result};

/// A set of vector instructions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Level {
    /// What the compiler makes of plain loops for the baseline CPU.
    Portable,
    /// AVX2.
    #[cfg(target_arch = "x86_64")]
    Avx2,
    /// AVX-512 F, BW, DQ and VL, with VNNI.
    #[cfg(target_arch = "x86_64")]
    Avx512,
    /// Arm's Advanced SIMD.
    #[cfg(target_arch = "aarch64")]
    Neon,
}

const LEVELS: &[(Level, &str)] = &[
    (Level::Portable, "portable"),
    #[cfg(target_arch = "x86_64")]
    (Level::Avx2, "avx2"),
    #[cfg(target_arch = "x86_64")]
    (Level::Avx512, "avx512"),
    #[cfg(target_arch = "aarch64")]
    (Level::Neon, "neon"),
];

/// A position in `LEVELS`, or `usize::MAX` before the first use.
static CHOSEN: AtomicUsize = AtomicUsize::new(usize::MAX);

fn supported(level: Level) -> bool {
    match level {
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => {
            is_x86_feature_detected!("avx2")
                && is_x86_feature_detected!("bmi1")
                && is_x86_feature_detected!("bmi2")
                && is_x86_feature_detected!("popcnt")
        }
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => {
            is_x86_feature_detected!("avx512f")
                && is_x86_feature_detected!("avx512bw")
                && is_x86_feature_detected!("avx512dq")
                && is_x86_feature_detected!("avx512vl")
                && is_x86_feature_detected!("avx512vnni")
        }
        _ => true,
    }
}

/// The names of the levels that this CPU has, slowest first.
pub fn available() -> Vec<&'static str> {
    let usable = LEVELS.iter().take_while(|(level, _)| supported(*level));
    usable.map(|(_, name)| *name).collect()
}

/// Uses the named level from now on.
pub fn force(name: &str) -> Result<()> {
    let names = available();
    let position = names.iter().position(|&n| n == name).ok_or_else(|| {
        Error::Invalid(format!("this CPU has the levels {names:?}, not {name:?}"))
    })?;
    CHOSEN.store(position, Relaxed);
    Ok(())
}

/// The level in use, which this CPU is known to have.
#[inline]
pub fn level() -> Level {
    if CHOSEN.load(Relaxed) == usize::MAX {
        CHOSEN.store(available().len() - 1, Relaxed);
    }
    LEVELS[CHOSEN.load(Relaxed)].0
}

/// Runs `work` compiled for the level in use. The closure, and all that it calls in its hot
/// loops, must be `#[inline(always)]` to be compiled that way.
#[inline(always)]
pub(crate) fn vectorized<R>(work: impl FnOnce() -> R) -> R {
    vectorized_at(level(), work)
}

/// The same, for a level that [`level`] has returned.
#[inline(always)]
pub(crate) fn vectorized_at<R>(level: Level, work: impl FnOnce() -> R) -> R {
    match level {
        // SAFETY: `level` returns only what the CPU has.
        #[cfg(target_arch = "x86_64")]
        Level::Avx2 => unsafe { with_avx2(work) },
        // SAFETY: as above.
        #[cfg(target_arch = "x86_64")]
        Level::Avx512 => unsafe { with_avx512(work) },
        _ => work(),
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,avx512vnni,bmi1,bmi2,popcnt")]
pub(crate) fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// Keeps the compiler from vectorising the enclosing loop. It would do so with gathers and
/// scatters, and then leave alone the loops over lanes inside it, which are the ones meant.
#[inline(always)]
pub(crate) fn not_this_loop() {
    // SAFETY: there is no instruction.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("", options(nomem, nostack, preserves_flags));
    }
}

/// All ones or all zeros, hidden from the compiler, which would make a branch of a coin toss.
#[inline(always)]
pub(crate) fn mask(set: bool) -> u64 {
    let mut mask = u64::from(set).wrapping_neg();
    // SAFETY: there is no instruction.
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    unsafe {
        std::arch::asm!("/* {0} */", inout(reg) mask, options(pure, nomem, nostack, preserves_flags));
    }
    mask
}

/// Starts loading the cache line of `array[index]`. The index may be out of bounds.
#[inline(always)]
pub(crate) fn prefetch<T>(array: &[T], index: usize) {
    prefetch_address(array.as_ptr().wrapping_add(index));
}

/// Starts loading the cache line at any address.
#[inline(always)]
pub(crate) fn prefetch_address<T>(address: *const T) {
    // SAFETY: a prefetch is a hint; it never faults, whatever the address.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// As [`prefetch`], for a line that is read once and should not push others out of the cache.
#[inline(always)]
pub(crate) fn prefetch_once<T>(array: &[T], index: usize) {
    let address = array.as_ptr().wrapping_add(index);
    // SAFETY: as in `prefetch_address`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_NTA }>(address.cast());
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("prfm pldl1strm, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
}

/// Starts loading all of `array`, or its beginning if it is long.
#[inline(always)]
pub(crate) fn prefetch_all<T>(array: &[T]) {
    let per_line = 64 / size_of::<T>();
    for index in (0..array.len().min(16 * per_line)).step_by(per_line) {
        prefetch(array, index);
    }
}
