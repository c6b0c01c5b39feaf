//! The choice of instruction set, and the loads and stores that the kernels share.

use std::sync::LazyLock;

pub use fearless_simd::Level;
use fearless_simd::prelude::*;

/// Every level that this CPU runs, best first, with its name.
pub fn levels() -> Vec<(&'static str, Level)> {
    let best = Level::new();
    #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
    let levels = [
        ("avx512", best.as_avx512().map(Level::Avx512)),
        ("avx2", best.as_avx2().map(Level::Avx2)),
        ("sse4.2", best.as_sse4_2().map(Level::Sse4_2)),
        ("sse2", best.as_sse2().map(Level::Sse2)),
    ];
    #[cfg(not(any(target_arch = "x86", target_arch = "x86_64")))]
    let levels = [(if cfg!(target_arch = "aarch64") { "neon" } else { "portable" }, Some(best))];
    levels.into_iter().filter_map(|(name, level)| Some((name, level?))).collect()
}

/// The level in use: the one that `DOTBOOST_SIMD` names if the CPU has it, or else the best.
pub fn chosen() -> (&'static str, Level) {
    static CHOSEN: LazyLock<(&str, Level)> = LazyLock::new(|| {
        let cap = std::env::var("DOTBOOST_SIMD").unwrap_or_default().to_lowercase();
        let levels = levels();
        *levels.iter().find(|(name, _)| *name == cap).unwrap_or(&levels[0])
    });
    *CHOSEN
}

/// The name of the instruction set in use, such as `avx2`. `DOTBOOST_SIMD` can name a lower one.
pub fn simd_level() -> &'static str {
    chosen().0
}

/// A closure that is always inlined. One that is not loses the kernel's instruction set, and every
/// vector operation in it becomes a call.
macro_rules! inlined {
    ($closure:expr) => {
        std::convert::identity(
            #[inline(always)]
            $closure,
        )
    };
}
pub(crate) use inlined;

#[inline(always)]
pub(crate) fn load<S: Simd, V: SimdBase<S>>(simd: S, values: &[V::Element], at: usize) -> V {
    V::from_slice(simd, &values[at..at + V::LEN])
}

#[inline(always)]
pub(crate) fn store<S: Simd, V: SimdBase<S>>(vector: V, values: &mut [V::Element], at: usize) {
    vector.store_slice(&mut values[at..at + V::LEN]);
}

/// The first half of a full vector of bytes, each widened to 16 bits.
#[inline(always)]
pub(crate) fn load_half<S: Simd>(simd: S, bytes: &[u8], at: usize) -> S::i16s {
    load::<S, S::u8s>(simd, bytes, at).widen().0.bitcast()
}

/// A value under four million, rounded. Unlike a cast, the compiler can do this in a vector.
#[inline(always)]
pub(crate) fn rounded(value: f32) -> i32 {
    // Adding this float leaves the value in the low bits.
    const SHIFT: f32 = (3 << 22) as f32;
    ((value + SHIFT).to_bits() as i32).wrapping_sub(SHIFT.to_bits() as i32)
}
