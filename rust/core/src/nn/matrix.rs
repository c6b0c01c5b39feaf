//! The matrix product behind every layer of the network, forwards and backwards.
//!
//! The left matrix is never laid out. Its entry `(i, k)` is `values[rows[i] + columns[k]]`, which
//! describes a plain matrix, its transpose, and the overlapping patches of a convolution alike.

use fearless_simd::{dispatch, f32x16, i16x32, i32x16, prelude::*};

use crate::runtime::simd::{Level, load, store};

/// The width of the right matrix must be a multiple of this.
pub const PANEL: usize = 16;

/// What a matrix holds: floats, or words of two 16-bit integers, whose two products are added.
pub trait Number: Copy {
    type Panel<S: Simd>: SimdBase<S, Element = Self>;

    fn add_product<S: Simd>(self, right: Self::Panel<S>, sum: Self::Panel<S>) -> Self::Panel<S>;
    fn at_least<S: Simd>(self, sum: Self::Panel<S>) -> Self::Panel<S>;
}

impl Number for f32 {
    type Panel<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn add_product<S: Simd>(self, right: f32x16<S>, sum: f32x16<S>) -> f32x16<S> {
        right.mul_add(self, sum)
    }

    #[inline(always)]
    fn at_least<S: Simd>(self, sum: f32x16<S>) -> f32x16<S> {
        sum.max(self)
    }
}

impl Number for i32 {
    type Panel<S: Simd> = i32x16<S>;

    #[inline(always)]
    fn add_product<S: Simd>(self, right: i32x16<S>, sum: i32x16<S>) -> i32x16<S> {
        let left: i16x32<S> = i32x16::splat(sum.simd, self).bitcast();
        sum + left.pairwise_dot_product(right.bitcast::<i16x32<S>>())
    }

    #[inline(always)]
    fn at_least<S: Simd>(self, sum: i32x16<S>) -> i32x16<S> {
        sum.max(self)
    }
}

#[derive(Clone, Copy)]
pub struct View<'a, T> {
    values: &'a [T],
    rows: &'a [u32],
    columns: &'a [u32],
}

impl<'a, T: Number> View<'a, T> {
    pub fn new(values: &'a [T], rows: &'a [u32], columns: &'a [u32]) -> Self {
        Self { values, rows, columns }
    }

    #[cfg(feature = "train")]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// Sets `out` to `self * right + biases`, with no value under `least`. `right` and `out` are
    /// row-major, and as wide as the biases.
    pub fn multiply(self, level: Level, right: &[T], biases: &[T], least: T, out: &mut [T]) {
        let width = biases.len();
        assert!(width.is_multiple_of(PANEL) && right.len() == self.columns.len() * width);
        dispatch!(level, simd => multiply(simd, self, Right { values: right, biases, least }, out));
    }
}

#[derive(Clone, Copy)]
struct Right<'a, T> {
    values: &'a [T],
    biases: &'a [T],
    least: T,
}

#[inline(always)]
fn multiply<S: Simd, T: Number>(simd: S, left: View<T>, right: Right<T>, out: &mut [T]) {
    let mut first = 0;
    while first < left.rows.len() {
        let out = &mut out[first * right.biases.len()..];
        // Six rows of sums fill the registers of AVX2.
        first += match left.rows.len() - first {
            1 => multiply_rows::<S, T, 1>(simd, left, first, right, out),
            2 | 3 => multiply_rows::<S, T, 2>(simd, left, first, right, out),
            4 | 5 | 8 => multiply_rows::<S, T, 4>(simd, left, first, right, out),
            _ => multiply_rows::<S, T, 6>(simd, left, first, right, out),
        };
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, T: Number, const ROWS: usize>(
    simd: S,
    left: View<T>,
    first: usize,
    Right { values: right, biases, least }: Right<T>,
    out: &mut [T],
) -> usize {
    let width = biases.len();
    let rows: [&[T]; ROWS] =
        std::array::from_fn(|row| &left.values[left.rows[first + row] as usize..]);
    for x in (0..width).step_by(PANEL) {
        let mut sums = [load::<S, T::Panel<S>>(simd, biases, x); ROWS];
        for (&column, right) in left.columns.iter().zip(right.chunks_exact(width)) {
            let right: T::Panel<S> = load(simd, right, x);
            for (sum, row) in sums.iter_mut().zip(rows) {
                let value = row[column as usize];
                *sum = value.add_product(right, *sum);
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            store(least.at_least(sum), out, row * width + x);
        }
    }
    ROWS
}
