//! The matrix product behind every layer of the network, forwards and backwards.
//!
//! The left matrix is never laid out. Its entry `(i, k)` is `values[rows[i] + columns[k]]`, which
//! describes a plain matrix, its transpose, and the overlapping patches of a convolution alike.

use fearless_simd::{dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use crate::simd::{Level, load, store};

/// The width of the right matrix must be a multiple of this.
pub const PANEL: usize = 16;

#[derive(Clone, Copy)]
pub struct View<'a> {
    values: &'a [f32],
    rows: &'a [u32],
    columns: &'a [u32],
}

impl<'a> View<'a> {
    pub fn new(values: &'a [f32], rows: &'a [u32], columns: &'a [u32]) -> Self {
        let furthest = |offsets: &[u32]| offsets.iter().fold(0, |far, at| far.max(*at)) as usize;
        assert!(furthest(rows) + furthest(columns) < values.len(), "the view leaves its values");
        Self { values, rows, columns }
    }

    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// Sets `out` to `self * right + biases`, with no value under `least`. `right` and `out` are
    /// row-major, and as wide as the biases.
    pub fn multiply(
        self,
        level: Level,
        right: &[f32],
        biases: &[f32],
        least: f32,
        out: &mut [f32],
    ) {
        let width = biases.len();
        assert!(width.is_multiple_of(PANEL) && right.len() == self.columns.len() * width);
        dispatch!(level, simd => multiply(simd, self, Right { values: right, biases, least }, out));
    }
}

#[derive(Clone, Copy)]
struct Right<'a> {
    values: &'a [f32],
    biases: &'a [f32],
    least: f32,
}

#[simd]
fn multiply<S: Simd>(simd: S, left: View, right: Right, out: &mut [f32]) {
    let mut first = 0;
    while first < left.rows.len() {
        let out = &mut out[first * right.biases.len()..];
        // Six rows of sums fill the registers of AVX2.
        first += match left.rows.len() - first {
            1 => multiply_rows::<S, 1>(simd, left, first, right, out),
            2 | 3 => multiply_rows::<S, 2>(simd, left, first, right, out),
            4 | 5 | 8 => multiply_rows::<S, 4>(simd, left, first, right, out),
            _ => multiply_rows::<S, 6>(simd, left, first, right, out),
        };
    }
}

#[inline(always)]
fn multiply_rows<S: Simd, const ROWS: usize>(
    simd: S,
    left: View,
    first: usize,
    Right { values: right, biases, least }: Right,
    out: &mut [f32],
) -> usize {
    let width = biases.len();
    let rows: [&[f32]; ROWS] =
        std::array::from_fn(|row| &left.values[left.rows[first + row] as usize..]);
    for x in (0..width).step_by(PANEL) {
        let mut sums = [load::<S, f32x16<S>>(simd, biases, x); ROWS];
        for (&column, right) in left.columns.iter().zip(right.chunks_exact(width)) {
            let right: f32x16<S> = load(simd, right, x);
            for (sum, row) in sums.iter_mut().zip(rows) {
                // SAFETY: `View::new` checked that any row plus any column is within the values.
                let value = unsafe { *row.get_unchecked(column as usize) };
                *sum = right.mul_add(value, *sum);
            }
        }
        for (row, sum) in sums.into_iter().enumerate() {
            store(sum.max(least), out, row * width + x);
        }
    }
    ROWS
}
