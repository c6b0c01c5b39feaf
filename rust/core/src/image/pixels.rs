//! The pixels that every model works on: 8 bits, grey or BGR.

use fearless_simd::dispatch;

use crate::error::Result;
use crate::runtime::grow;
use crate::runtime::simd::Level;

/// Rows of grey or BGR bytes, `stride` apart. Any byte's index fits 32 bits.
#[derive(Clone, Copy)]
pub struct Pixels<'a> {
    pub bytes: &'a [u8],
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub stride: usize,
}

impl<'a> Pixels<'a> {
    /// Rows with no gaps between them.
    pub fn packed(bytes: &'a [u8], [width, height]: [usize; 2], channels: usize) -> Self {
        let stride = width * channels;
        Self { bytes: &bytes[..stride * height], width, height, channels, stride }
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.height]
    }

    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.bytes[y * self.stride..][..self.width * self.channels]
    }

    /// A part that lies within the image and is not empty, without a copy.
    pub fn crop(self, [x0, y0, x1, y1]: [usize; 4]) -> Self {
        let first = y0 * self.stride + x0 * self.channels;
        let end = (y1 - 1) * self.stride + x1 * self.channels;
        Self { bytes: &self.bytes[first..end], width: x1 - x0, height: y1 - y0, ..self }
    }

    /// The luma of ITU-R BT.601, rounded as OpenCV's `cvtColor` rounds it.
    pub fn to_grey(self, level: Level, buffer: &'a mut Vec<u8>) -> Result<Self> {
        const WEIGHTS: [u32; 3] = [3735, 19235, 9798];
        if self.channels == 1 {
            return Ok(self);
        }
        grow(buffer, self.width * self.height)?;
        dispatch!(level, _ => {
            for (y, out) in buffer.chunks_exact_mut(self.width).take(self.height).enumerate() {
                for (out, pixel) in out.iter_mut().zip(self.row(y).as_chunks::<3>().0) {
                    let sum: u32 = (0..3).map(|at| u32::from(pixel[at]) * WEIGHTS[at]).sum();
                    *out = ((sum + (1 << 14)) >> 15) as u8;
                }
            }
        });
        Ok(Self::packed(buffer, self.size(), 1))
    }
}
