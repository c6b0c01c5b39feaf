//! The matrix product behind every convolution, forwards and backwards.
//!
//! The left matrix is never laid out. Its entry `(i, k)` is `values[rows[i] + columns[k]]`, which
//! describes a plain matrix, its transpose, and the overlapping patches of a convolution alike.
//!
//! The product is made one tile at a time. A tile's sums stay in registers while `k` runs, and are
//! then handed to the caller, who adds the activation, narrows or scatters them on the way out.

use std::hint::black_box;

use fearless_simd::{f32x16, i16x16, i16x32, i32x8, i32x16, prelude::*};

use crate::runtime::simd::{inlined, load};

/// The width of the right matrix must be a multiple of this.
pub const PANEL: usize = 16;

/// What a matrix holds: floats, or words of two 16-bit integers, whose two products are added.
pub trait Number: Copy + Default {
    type Panel<S: Simd>: SimdBase<S, Element = Self>;

    /// The channels that one number holds.
    const CHANNELS: usize;

    /// Sixteen channels from the one at index `at`, with a lane for each.
    fn channels<S: Simd>(simd: S, values: &[Self], at: usize) -> Self::Panel<S>;

    fn add_product<S: Simd>(
        left: Self::Panel<S>,
        right: Self::Panel<S>,
        sum: Self::Panel<S>,
    ) -> Self::Panel<S>;
}

impl Number for f32 {
    type Panel<S: Simd> = f32x16<S>;

    const CHANNELS: usize = 1;

    #[inline(always)]
    fn channels<S: Simd>(simd: S, values: &[f32], at: usize) -> f32x16<S> {
        load(simd, values, at)
    }

    #[inline(always)]
    fn add_product<S: Simd>(left: f32x16<S>, right: f32x16<S>, sum: f32x16<S>) -> f32x16<S> {
        right.mul_add(left, sum)
    }
}

impl Number for i32 {
    type Panel<S: Simd> = i32x16<S>;

    const CHANNELS: usize = 2;

    #[inline(always)]
    fn channels<S: Simd>(simd: S, words: &[i32], at: usize) -> i32x16<S> {
        let (low, high) = load::<S, i32x8<S>>(simd, words, at / 2).bitcast::<i16x16<S>>().widen();
        low.combine(high)
    }

    #[inline(always)]
    fn add_product<S: Simd>(left: i32x16<S>, right: i32x16<S>, sum: i32x16<S>) -> i32x16<S> {
        sum + left.bitcast::<i16x32<S>>().pairwise_dot_product(right.bitcast::<i16x32<S>>())
    }
}

#[derive(Clone, Copy)]
pub struct View<'a, T> {
    values: &'a [T],
    rows: &'a [u32],
    columns: &'a [u32],
}

/// The right matrix, which is row-major, and what each column's sum starts from.
#[derive(Clone, Copy)]
struct Right<'a, T> {
    values: &'a [T],
    biases: &'a [T],
}

impl<'a, T: Number> View<'a, T> {
    pub fn new(values: &'a [T], rows: &'a [u32], columns: &'a [u32]) -> Self {
        Self { values, rows, columns }
    }

    #[cfg(feature = "train")]
    pub fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, ..self }
    }

    /// Calls `finish` with the row, first column and values of each panel of `self * right + biases`.
    /// `right` is row-major, and as wide as the biases.
    #[inline(always)]
    pub fn multiply<S: Simd>(
        self,
        simd: S,
        right: &[T],
        biases: &[T],
        mut finish: impl FnMut(usize, usize, T::Panel<S>),
    ) {
        let width = biases.len();
        assert!(width.is_multiple_of(PANEL) && right.len() == self.columns.len() * width);
        let (right, finish) = (Right { values: right, biases }, &mut finish);
        let mut x = 0;
        while x < width {
            // A tile's sums, its panels and its broadcast values must all fit in registers. Each of
            // AVX-512's 32 holds a panel; those of AVX2 and NEON hold eight panels in all.
            x += if const { S::f32s::LEN < PANEL } {
                self.strip::<S, 6, 1>(simd, right, x, finish)
            } else {
                match (width - x) / PANEL {
                    1 => self.strip::<S, 8, 1>(simd, right, x, finish),
                    2 => self.strip::<S, 8, 2>(simd, right, x, finish),
                    3 | 5 | 6 => self.strip::<S, 6, 3>(simd, right, x, finish),
                    _ => self.strip::<S, 5, 4>(simd, right, x, finish),
                }
            };
        }
    }

    /// Every row of `PANELS` panels from column `x`. Returns the number of columns done.
    #[inline(always)]
    fn strip<S: Simd, const ROWS: usize, const PANELS: usize>(
        self,
        simd: S,
        right: Right<T>,
        x: usize,
        finish: &mut impl FnMut(usize, usize, T::Panel<S>),
    ) -> usize {
        let span = self.columns.iter().copied().fold(0, u32::max) as usize + 1;
        let mut first = 0;
        while first < self.rows.len() {
            first += match self.rows.len() - first {
                1 => self.tile::<S, 1, PANELS>(simd, right, span, [first, x], finish),
                left if left < ROWS => {
                    self.tile::<S, 2, PANELS>(simd, right, span, [first, x], finish)
                }
                _ => self.tile::<S, ROWS, PANELS>(simd, right, span, [first, x], finish),
            };
        }
        PANELS * PANEL
    }

    /// Returns the number of rows done. Every row's slice is `span` long, so one bounds check for
    /// each `k` serves the whole tile.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "iterators can keep the sums out of registers")]
    fn tile<S: Simd, const ROWS: usize, const PANELS: usize>(
        self,
        simd: S,
        right: Right<T>,
        span: usize,
        [first, x]: [usize; 2],
        finish: &mut impl FnMut(usize, usize, T::Panel<S>),
    ) -> usize {
        let panels = inlined!(|values: &[T]| {
            let values = &values[x..x + PANELS * PANEL];
            let mut panels = [load::<S, T::Panel<S>>(simd, values, 0); PANELS];
            for (index, panel) in panels.iter_mut().enumerate() {
                *panel = load(simd, values, index * PANEL);
            }
            panels
        });
        let mut rows = [&self.values[..span]; ROWS];
        for (index, row) in rows.iter_mut().enumerate() {
            *row = &self.values[self.rows[first + index] as usize..][..span];
        }
        let mut sums = [panels(right.biases); ROWS];
        let mut rest = right.values;
        for &column in self.columns {
            let own;
            (own, rest) = rest.split_at(right.biases.len());
            let own = panels(own);
            for row in 0..ROWS {
                let value = T::Panel::<S>::splat(simd, rows[row][column as usize]);
                for panel in 0..PANELS {
                    sums[row][panel] = T::add_product(value, own[panel], sums[row][panel]);
                }
            }
        }
        // `finish` gets a copy. Indexing the sums themselves would have each step store them.
        let sums = black_box(sums);
        for row in 0..ROWS {
            for panel in 0..PANELS {
                finish(first + row, x + panel * PANEL, sums[row][panel]);
            }
        }
        ROWS
    }
}
