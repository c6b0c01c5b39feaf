//! A caller's pixels.

use std::ffi::c_void;

use dotboost::{Image, PixelFormat, Result, Sample};

use crate::pointers::{invalid, required, slice};

/// The channels of a pixel, in order. Alpha is ignored.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum DotboostFormat {
    Grey = 1,
    /// OpenCV's order. In 8 bits, this and grey are read without a copy.
    Bgr = 2,
    Rgb = 3,
    Bgra = 4,
    Rgba = 5,
}

/// The type of one channel of one pixel, in the machine's byte order.
#[derive(Clone, Copy)]
#[repr(i32)]
pub enum DotboostSample {
    U8 = 0,
    /// Also for cameras that fill only 10, 12 or 14 of the bits.
    U16 = 1,
    I16 = 2,
    F32 = 3,
}

/// Pixels that you own. Start from all zeros, and set the fields that you need.
#[repr(C)]
pub struct DotboostImage {
    /// The top left pixel.
    pub data: *const c_void,
    pub width: usize,
    pub height: usize,
    /// Bytes from the start of a row to the start of the next, or 0 if there are no gaps.
    pub stride: usize,
    /// A DotboostFormat.
    pub format: i32,
    /// A DotboostSample.
    pub sample: i32,
    /// The value of black, if samples are deeper than 8 bits. If it and `white` are 0, the scale
    /// is the model's own if it has one, or else follows each frame's values.
    pub black: f64,
    /// The value of white.
    pub white: f64,
}

impl DotboostImage {
    /// # Safety
    /// `data` must lead to as many rows as the other fields say.
    pub unsafe fn view(image: Option<&Self>) -> Result<Image<'_>> {
        use DotboostSample::{F32, I16, U8, U16};
        let image = required("image", image)?;
        let sample = [U8, U16, I16, F32].into_iter().find(|known| *known as i32 == image.sample);
        // SAFETY: the caller vouches for `data`.
        let view = unsafe {
            match sample {
                Some(U8) => image.view_as::<u8>(),
                Some(U16) => image.view_as::<u16>(),
                Some(I16) => image.view_as::<i16>(),
                Some(F32) => image.view_as::<f32>(),
                None => Err(invalid(format!("sample {} is not a DotboostSample", image.sample))),
            }
        }?;
        match [image.black, image.white] {
            [0.0, 0.0] => Ok(view),
            [black, white] => view.with_value_range(black, white),
        }
    }

    unsafe fn view_as<T: Sample + 'static>(&self) -> Result<Image<'_>> {
        let (format, bytes) = (self.pixel_format()?, size_of::<T>());
        let row = self.width.saturating_mul(format.channels() * bytes);
        let stride = if self.stride == 0 { row } else { self.stride };
        if stride < row || stride % bytes != 0 {
            return Err(invalid(format!(
                "the stride must be at least {row} bytes, in whole samples, got {stride}"
            )));
        }
        let length = stride.saturating_mul(self.height.saturating_sub(1)).saturating_add(row);
        // SAFETY: the caller vouches for these rows. The last is taken without its padding.
        let samples = unsafe { slice("the image's data", self.data.cast::<T>(), length / bytes) }?;
        Image::with_stride(samples, self.width, self.height, stride / bytes, format)
    }

    fn pixel_format(&self) -> Result<PixelFormat> {
        let formats = [
            (DotboostFormat::Grey, PixelFormat::Grey),
            (DotboostFormat::Bgr, PixelFormat::Bgr),
            (DotboostFormat::Rgb, PixelFormat::Rgb),
            (DotboostFormat::Bgra, PixelFormat::Bgra),
            (DotboostFormat::Rgba, PixelFormat::Rgba),
        ];
        let known = formats.into_iter().find(|(code, _)| *code as i32 == self.format);
        let unknown = || invalid(format!("format {} is not a DotboostFormat", self.format));
        known.map(|(_, format)| format).ok_or_else(unknown)
    }
}
