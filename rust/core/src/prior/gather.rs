//! Loading a vector from scattered places, which `fearless_simd` has no operation for.

use fearless_simd::{i32x16, prelude::*};

/// `values[index]` for each lane. An index beyond the end reads the last value.
#[inline(always)]
pub fn gather<S: Simd>(simd: S, values: &[i32], indices: i32x16<S>) -> i32x16<S> {
    let last = values.len().min(i32::MAX as usize).checked_sub(1).expect("there are values");
    let indices = indices.cast_unsigned().min(last as u32).cast_signed();
    #[cfg(target_arch = "x86_64")]
    {
        use std::arch::x86_64::{__m256i, __m512i, _mm256_i32gather_epi32, _mm512_i32gather_epi32};

        use fearless_simd::i32x8;

        if simd.level().as_avx512().is_some() {
            let indices: __m512i = indices.into();
            // SAFETY: the level has AVX-512, and every index is from 0 to `last`.
            let found = unsafe { _mm512_i32gather_epi32::<4>(indices, values.as_ptr()) };
            return found.simd_into(simd);
        }
        if simd.level().as_avx2().is_some() {
            let half = crate::runtime::simd::inlined!(|indices: i32x8<S>| {
                let indices: __m256i = indices.into();
                // SAFETY: the level has AVX2, and every index is from 0 to `last`.
                let found = unsafe { _mm256_i32gather_epi32::<4>(values.as_ptr(), indices) };
                i32x8::simd_from(simd, found)
            });
            let (low, high) = indices.split();
            return half(low).combine(half(high));
        }
    }
    i32x16::from_fn(simd, |lane| values[indices[lane] as usize])
}
