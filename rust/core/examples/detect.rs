//! Prints `x0 y0 x1 y1 confidence name` for each object that a detector or a matcher finds.
//!
//! ```text
//! cargo run --release --example detect -- MODEL IMAGE.ppm
//! ```

use std::error::Error;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use dotboost::{DetectOptions, Image, MatchOptions, Model, PixelFormat, Rect};
use zune_ppm::PPMDecoder;
use zune_ppm::zune_core::bytestream::ZCursor;
use zune_ppm::zune_core::options::DecoderOptions;
use zune_ppm::zune_core::result::DecodingResult;

fn main() -> ExitCode {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [model, image] = &arguments[..] else {
        eprintln!("usage: detect MODEL IMAGE.ppm");
        return ExitCode::from(2);
    };
    if let Err(error) = run(model, image) {
        eprintln!("{error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn run(model: &Path, image: &Path) -> Result<(), Box<dyn Error>> {
    let model = Model::load(model)?;
    let (samples, (width, height), format) =
        read_ppm(image).map_err(|error| format!("cannot read {}: {error}", image.display()))?;
    let image = match &samples {
        DecodingResult::U8(samples) => Image::new(samples, width, height, format)?,
        DecodingResult::U16(samples) => Image::new(samples, width, height, format)?,
        _ => return Err("the image must have 8 or 16 bits".into()),
    };

    let print = |Rect([x0, y0, x1, y1]), confidence: f32, class_id: usize| {
        let name = &model.class_names()[class_id];
        writeln!(io::stdout(), "{x0:.2} {y0:.2} {x1:.2} {y1:.2} {confidence:.4} {name}")
    };
    match &model {
        Model::Detector(detector) => {
            for found in detector.detect(&image, &DetectOptions::default())? {
                print(found.rect, found.confidence, found.class_id)?;
            }
        }
        Model::Matcher(matcher) => {
            for found in matcher.find(&image, &MatchOptions::default())? {
                print(found.rect, found.confidence, found.class_id)?;
            }
        }
        _ => return Err(format!("expected a detector or a matcher, got a {}", model.kind()).into()),
    }
    Ok(())
}

/// A binary PPM or PGM file's samples, its width and height, and its format.
type Ppm = (DecodingResult, (usize, usize), PixelFormat);

fn read_ppm(path: &Path) -> Result<Ppm, Box<dyn Error>> {
    let unlimited = DecoderOptions::default().set_max_width(1 << 16).set_max_height(1 << 16);
    let mut decoder = PPMDecoder::new_with_options(ZCursor::new(std::fs::read(path)?), unlimited);
    let samples = decoder.decode().map_err(|error| format!("{error:?}"))?;
    let format = match decoder.colorspace().map(|space| space.num_components()) {
        Some(1) => PixelFormat::Grey,
        Some(3) => PixelFormat::Rgb,
        _ => return Err("it is neither grey nor RGB".into()),
    };
    Ok((samples, decoder.dimensions().unwrap_or_default(), format))
}
