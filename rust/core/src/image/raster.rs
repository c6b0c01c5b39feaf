//! The grid of values that every kernel reads and writes.

use crate::error::Result;
use crate::runtime::grow;

/// The most values that a kernel handles in one vector.
pub const LANES: usize = 32;

/// Channel `c` of row `y` starts at `(y * channels + c) * stride`.
///
/// Rows are padded to whole vectors and the buffer ends in slack, so a kernel may run past a
/// row's width. What it finds there is arbitrary.
#[derive(Clone, Debug, Default)]
pub struct Raster<T> {
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub stride: usize,
    pub values: Vec<T>,
}

impl<T: Copy + Default> Raster<T> {
    /// Takes a new shape and keeps the allocation. The values are then arbitrary.
    pub fn reshape(&mut self, width: usize, height: usize, channels: usize) {
        let length = self.set_shape(width, height, channels);
        self.values.resize(self.values.len().max(length), T::default());
    }

    /// The same for a raster as large as an image, for which memory may run out.
    pub fn try_reshape(&mut self, width: usize, height: usize, channels: usize) -> Result<()> {
        let length = self.set_shape(width, height, channels);
        grow(&mut self.values, length)
    }

    /// Returns the length of buffer that the shape needs.
    fn set_shape(&mut self, width: usize, height: usize, channels: usize) -> usize {
        (self.width, self.height, self.channels) = (width, height, channels);
        self.stride = width.next_multiple_of(LANES);
        self.stride * height * channels + 4 * LANES
    }

    /// The values from the start of a row to the end of the buffer.
    #[inline(always)]
    pub fn row(&self, y: usize, channel: usize) -> &[T] {
        &self.values[(y * self.channels + channel) * self.stride..]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize, channel: usize) -> &mut [T] {
        &mut self.values[(y * self.channels + channel) * self.stride..]
    }

    /// Disjoint runs of up to `rows` rows, each with the index of its first.
    pub fn strips(&mut self, rows: usize) -> impl Iterator<Item = (usize, &mut [T])> {
        let row = self.stride * self.channels;
        (0..).step_by(rows).zip(self.values[..row * self.height].chunks_mut(row * rows))
    }

    /// The values in NumPy's order: row, column, channel.
    #[cfg(feature = "train")]
    pub fn interleaved(&self) -> Vec<T> {
        let mut out = vec![T::default(); self.width * self.height * self.channels];
        for (y, row) in out.chunks_exact_mut(self.width * self.channels).enumerate() {
            for channel in 0..self.channels {
                for (pixel, value) in row.chunks_exact_mut(self.channels).zip(self.row(y, channel))
                {
                    pixel[channel] = *value;
                }
            }
        }
        out
    }
}
