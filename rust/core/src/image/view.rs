//! A caller's image, borrowed as it lies in memory.

use fearless_simd::dispatch;

use crate::error::{Result, ensure};
use crate::image::depth::{self, Rows};
use crate::image::pixels::Pixels;
use crate::runtime::grow;
use crate::runtime::simd::Level;

/// The largest image. Every byte of one in colour can be named in 32 bits.
pub const MAX_PIXELS: usize = 1 << 30;

/// The channels of a pixel, in order. Alpha is ignored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PixelFormat {
    /// One channel.
    Grey,
    /// Blue, green, red: OpenCV's order, which is read without a copy.
    Bgr,
    /// Red, green, blue.
    Rgb,
    /// Blue, green, red, alpha.
    Bgra,
    /// Red, green, blue, alpha.
    Rgba,
}

impl PixelFormat {
    /// The number of samples in a pixel.
    pub fn channels(self) -> usize {
        match self {
            Self::Grey => 1,
            Self::Bgr | Self::Rgb => 3,
            Self::Bgra | Self::Rgba => 4,
        }
    }

    /// Copies a row as grey or BGR, with each sample converted.
    #[inline(always)]
    fn copy_row<T: Copy, U>(self, row: &[T], out: &mut [U], convert: impl Fn(T) -> U + Copy) {
        #[inline(always)]
        fn reorder<T: Copy, U, const N: usize, const BLUE: usize>(
            row: &[T],
            out: &mut [U],
            convert: impl Fn(T) -> U,
        ) {
            for (out, pixel) in out.as_chunks_mut().0.iter_mut().zip(row.as_chunks::<N>().0) {
                *out = [convert(pixel[BLUE]), convert(pixel[1]), convert(pixel[2 - BLUE])];
            }
        }
        match self {
            Self::Grey | Self::Bgr => out.iter_mut().zip(row).for_each(|(a, b)| *a = convert(*b)),
            Self::Rgb => reorder::<T, U, 3, 2>(row, out, convert),
            Self::Bgra => reorder::<T, U, 4, 0>(row, out, convert),
            Self::Rgba => reorder::<T, U, 4, 2>(row, out, convert),
        }
    }
}

/// A type that pixels may be made of: `u8`, `u16`, `i16`, `i64`, `f32` or `f64`.
pub trait Sample: Sized {
    #[doc(hidden)]
    fn wrap(samples: &[Self]) -> Samples<'_>;
}

macro_rules! sample_types {
    ($($variant:ident: $type:ty),*) => {
        #[derive(Clone, Copy)]
        pub enum Samples<'a> {
            $($variant(&'a [$type])),*
        }

        $(impl Sample for $type {
            fn wrap(samples: &[Self]) -> Samples<'_> {
                Samples::$variant(samples)
            }
        })*

        impl Samples<'_> {
            /// Copies the row that begins at `start` as grey or BGR.
            fn copy_row(self, start: usize, format: PixelFormat, out: &mut [f64]) {
                match self {
                    $(Self::$variant(all) => format.copy_row(&all[start..], out, |x| x as f64)),*
                }
            }
        }
    };
}
sample_types!(U8: u8, U16: u16, I16: i16, I64: i64, F32: f32, F64: f64);

/// Pixels that a model can search. It borrows them, and copies nothing.
///
/// Samples deeper than 8 bits are scaled to that. The scale follows each frame's own values, less
/// any hot pixels, no-data value and NaN, unless the image or the model has a value range.
///
/// ```
/// use dotboost::{Image, PixelFormat};
///
/// // A 12-bit camera whose rows are padded to 704 samples.
/// let frame = vec![0u16; 704 * 480];
/// let image = Image::with_stride(&frame, 640, 480, 704, PixelFormat::Grey)?;
/// let image = image.with_value_range(0.0, 4095.0)?;
/// assert_eq!((image.width(), image.height()), (640, 480));
/// # Ok::<(), dotboost::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Image<'a> {
    samples: Samples<'a>,
    size: [usize; 2],
    stride: usize,
    format: PixelFormat,
    value_range: Option<[f64; 2]>,
}

impl<'a> Image<'a> {
    /// Wraps rows that follow each other with no gaps, from the top.
    pub fn new<T: Sample>(
        samples: &'a [T],
        width: usize,
        height: usize,
        format: PixelFormat,
    ) -> Result<Self> {
        Self::with_stride(samples, width, height, width.saturating_mul(format.channels()), format)
    }

    /// Wraps rows whose starts are `stride` samples apart. The last row needs no padding.
    pub fn with_stride<T: Sample>(
        samples: &'a [T],
        width: usize,
        height: usize,
        stride: usize,
        format: PixelFormat,
    ) -> Result<Self> {
        ensure!(width > 0 && height > 0, "the image is empty: {width} x {height}");
        ensure!(
            width.saturating_mul(height) <= MAX_PIXELS,
            "{width} x {height} is over the limit of {MAX_PIXELS} pixels"
        );
        let row = width.saturating_mul(format.channels());
        ensure!(stride >= row, "the stride must be at least {row} samples, got {stride}");
        let (needed, given) =
            (stride.saturating_mul(height - 1).saturating_add(row), samples.len());
        ensure!(given >= needed, "expected at least {needed} samples, got {given}");
        let (samples, stride) = (T::wrap(&samples[..needed]), stride.min(needed));
        Ok(Self { samples, size: [width, height], stride, format, value_range: None })
    }

    /// Fixes the values that are black and white. It has no effect on 8-bit samples.
    pub fn with_value_range(self, black: f64, white: f64) -> Result<Self> {
        Ok(Self { value_range: depth::checked_range(Some([black, white]))?, ..self })
    }

    /// The width in pixels.
    pub fn width(&self) -> usize {
        self.size[0]
    }

    /// The height in pixels.
    pub fn height(&self) -> usize {
        self.size[1]
    }

    /// The image in 8 bits: its own bytes if they serve, or else a copy in the buffer.
    #[doc(hidden)]
    pub fn to_pixels<'b>(
        &self,
        level: Level,
        default_range: Option<[f64; 2]>,
        buffer: &'b mut Vec<u8>,
    ) -> Result<Pixels<'b>>
    where
        'a: 'b,
    {
        let (Self { size: [width, height], stride, format, .. }, channels) =
            (*self, self.format.channels().min(3));
        if let Samples::U8(bytes) = self.samples
            && matches!(format, PixelFormat::Grey | PixelFormat::Bgr)
            && u32::try_from(bytes.len()).is_ok()
        {
            return Ok(Pixels { bytes, width, height, channels, stride });
        }
        grow(buffer, width * height * channels)?;
        let out = &mut buffer[..width * height * channels];
        if let Samples::U8(bytes) = self.samples {
            dispatch!(level, _ => {
                for (row, out) in bytes.chunks(stride).zip(out.chunks_mut(width * channels)) {
                    format.copy_row(row, out, |byte| byte);
                }
            });
        } else {
            let rows = Rows {
                read: &|y, out| self.samples.copy_row(y * stride, format, out),
                width,
                height,
                channels,
                integers: !matches!(self.samples, Samples::F32(_) | Samples::F64(_)),
            };
            rows.to_bytes(level, self.value_range.or(default_range), out)?;
        }
        Ok(Pixels::packed(buffer, self.size, channels))
    }
}

impl std::fmt::Debug for Image<'_> {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "<{} x {} {:?} image>", self.size[0], self.size[1], self.format)
    }
}
