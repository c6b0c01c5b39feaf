//! Images and options, and the call that suits each kind of model.

use std::fmt;

use dotboost::{
    Calibration, DetectOptions, Image, MatchOptions, Model, PixelFormat, Rect, Region, Result,
};
use fastrand::Rng;
use serde_json::json;
use zune_png::PngDecoder;
use zune_png::zune_core::bytestream::ZCursor;

use crate::files::ModelFile;
use crate::{odd_number, pick};

#[derive(Clone)]
pub struct Frame {
    values: Vec<f64>,
    size: [usize; 2],
    stride: usize,
    format: PixelFormat,
}

impl Frame {
    pub fn from_png(file: &[u8]) -> Self {
        let mut decoder = PngDecoder::new(ZCursor::new(file));
        let values = decoder.decode_raw().unwrap().into_iter().map(f64::from).collect();
        let size: [usize; 2] = decoder.dimensions().unwrap().into();
        Self { values, size, stride: 3 * size[0], format: PixelFormat::Rgb }
    }

    /// Of any shape and format: a part of the scene, noise or blank, with odd values and layout.
    pub fn odd(rng: &mut Rng, scene: &Self) -> Self {
        use PixelFormat::{Bgr, Bgra, Grey, Rgb, Rgba};
        let format = pick(rng, &[Grey, Bgr, Rgb, Bgra, Rgba]);
        let mut size = [(); 2].map(|()| pick(rng, &[1, 2, 3, 7, 16, 17, 33, 64, 129, 200]));
        if size[0].min(size[1]) < 4 && rng.bool() {
            size[usize::from(size[0] < size[1])] = 70_000;
        }
        let mut stride = size[0] * format.channels() + pick(rng, &[0, 0, 1, 13]);
        let (content, odd, share) = (rng.u8(..4), odd_number(rng), pick(rng, &[0.0, 0.01, 0.6]));
        let corner = scene.size.map(|side| rng.usize(..side));
        let value = |at: usize| match content {
            _ if rng.f64() < share => odd,
            0 => odd,
            1 => rng.f64() * 255.0,
            _ => {
                let place = [at % stride / format.channels(), at / stride];
                let [x, y] = [0, 1].map(|axis| (corner[axis] + place[axis]) % scene.size[axis]);
                scene.values[y * scene.stride + 3 * x + 1]
            }
        };
        let values = (0..stride * size[1]).map(value).collect();
        if rng.u8(..8) == 0 {
            let [width, height] = &mut size;
            *[width, height, &mut stride][rng.usize(..3)] = odd_number(rng) as i64 as usize;
        }
        Self { values, size, stride, format }
    }

    fn with_image<T: dotboost::Sample, R>(
        &self,
        convert: fn(f64) -> T,
        job: impl FnOnce(Image) -> Result<R>,
    ) -> Result<R> {
        let samples: Vec<T> = self.values.iter().copied().map(convert).collect();
        job(Image::with_stride(&samples, self.size[0], self.size[1], self.stride, self.format)?)
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?} of {:?}, stride {}", self.size, self.format, self.stride)
    }
}

/// How many things a model finds with its own settings.
pub fn run(model: &Model, frame: &Frame) -> Result<usize> {
    frame.with_image(
        |value| value as u8,
        |image| match model {
            Model::Detector(model) => Ok(model.detect(&image, &Default::default())?.len()),
            Model::Matcher(model) => Ok(model.find(&image, &Default::default())?.len()),
            Model::ContextPrior(model) => Ok(model.propose(&image, 200, 0)?.len()),
            Model::Calibration(model) => Ok(model.to_world([99.0; 2]).iter().len()),
            other => panic!("no call for {other:?}"),
        },
    )
}

/// The same with any type of sample, and odd options.
pub fn run_oddly(model: &Model, frame: &Frame, rng: &mut Rng) -> Result<usize> {
    let (sample, range) = (rng.u8(..8), sometimes(rng, |rng| [odd_number(rng), odd_number(rng)]));
    let job = |image: Image| match range {
        Some([black, white]) => call_oddly(model, &image.with_value_range(black, white)?, rng),
        None => call_oddly(model, &image, rng),
    };
    match sample {
        0 => frame.with_image(|value| value as u16, job),
        1 => frame.with_image(|value| value as i16, job),
        2 => frame.with_image(|value| value as i64, job),
        3 => frame.with_image(|value| value as f32, job),
        4 => frame.with_image(|value| value, job),
        _ => frame.with_image(|value| value as u8, job),
    }
}

fn call_oddly(model: &Model, image: &Image, rng: &mut Rng) -> Result<usize> {
    let number = |rng: &mut Rng| odd_number(rng) as f32;
    let rect = |rng: &mut Rng| Rect([(); 4].map(|()| number(rng)));
    let threshold = if rng.bool() { Some(0.0) } else { sometimes(rng, number) };
    match model {
        Model::Detector(model) => {
            let proposals: Option<Vec<_>> =
                sometimes(rng, |rng| (0..rng.u8(..)).map(|_| rect(rng)).collect());
            // Sizes of a few pixels are legal, but enlarge the image many times.
            let size = |rng: &mut Rng| Some(number(rng)).filter(|size| !(1.0..12.0).contains(size));
            let options = DetectOptions {
                threshold,
                min_size: sometimes(rng, size).flatten(),
                max_size: sometimes(rng, size).flatten(),
                region: sometimes(rng, rect),
                proposals: proposals.as_deref(),
            };
            Ok(model.detect(image, &options)?.len())
        }
        Model::Matcher(model) => {
            let (area, share) = (image.width() * image.height(), pick(rng, &[0.0, 1e-3, 0.5]));
            let length = area - usize::from(rng.u8(..8) == 0);
            let mask: Vec<u8> = (0..length).map(|_| u8::from(rng.f32() < share)).collect();
            let regions = [Region::Mask(&mask), Region::Rect(rect(rng))];
            let calibration = sometimes(rng, odd_calibration).flatten();
            let options = MatchOptions {
                threshold,
                max_matches: sometimes(rng, |rng| odd_number(rng) as usize),
                region: sometimes(rng, |rng| pick(rng, &regions)),
                angles: sometimes(rng, |rng| [number(rng), number(rng)]),
                scales: sometimes(rng, |rng| [number(rng), number(rng)]),
                classes: sometimes(rng, |rng| pick(rng, &[&[][..], &[0], &[0, 0], &[usize::MAX]])),
                calibration: calibration.as_ref(),
            };
            Ok(model.find(image, &options)?.len())
        }
        Model::ContextPrior(model) => {
            let count = pick(rng, &[0, 1, 2, 100, 3000, 5_000_001, usize::MAX]);
            Ok(model.propose(image, count, rng.u64(..))?.len())
        }
        Model::Calibration(model) => {
            let point = [odd_number(rng), odd_number(rng)];
            Ok([model.to_world(point), model.to_pixels(point)].iter().flatten().count())
        }
        other => panic!("no call for {other:?}"),
    }
}

/// A slanted camera with a barrel lens, changed in up to two places, if that still opens.
fn odd_calibration(rng: &mut Rng) -> Option<Calibration> {
    let mut file = ModelFile::new(
        "calibration",
        json!({
            "focal_length": [300.0, 300.0],
            "principal_point": [160.0, 120.0],
            "distortion": [-0.1, 0.0, 0.0, 0.0, 0.0],
            "world_to_camera": [[1.0, 0.0, 0.0], [0.0, 0.9, 0.0], [0.0, 0.3, 300.0]],
            "world_to_rectified": [[1.0, 0.0], [0.0, 1.0]],
        }),
    );
    Calibration::from_bytes(&file.to_bytes()).expect("it opens unchanged");
    for _ in 0..rng.u8(..3) {
        file.change(rng);
    }
    Calibration::from_bytes(&file.to_bytes()).ok()
}

fn sometimes<T>(rng: &mut Rng, make: impl FnOnce(&mut Rng) -> T) -> Option<T> {
    (rng.u8(..4) == 0).then(|| make(rng))
}
