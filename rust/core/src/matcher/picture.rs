//! A template's own pixels, and which of them are the object.

use std::sync::Arc;

use crate::error::{Result, ensure};
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::image::sampler::PointSampler;
use crate::matcher::patches::{Patches, Source};
use crate::matcher::scene::{Scene, has_colour};
use crate::model::record::{ANY, Record};
use crate::runtime::Workspace;
use crate::runtime::simd::Level;

const MAX_SIDE: usize = 8192;

pub struct Picture {
    /// Holds the arrays `pixels` and, unless every pixel is the object, `mask`.
    record: Record,
    pub size: [usize; 2],
    pub has_colour: bool,
    pub anchor: [f32; 2],
    /// The mask at half the resolution and less.
    mask_pyramid: Option<Arc<Pyramid>>,
    /// Points, from the anchor, whose patches together cover all of the picture's detail.
    pub details: Vec<[f32; 2]>,
}

impl Picture {
    pub fn from_record(workspace: &Workspace, record: Record, anchor: [f32; 2]) -> Result<Self> {
        let [height, width, channels] = record.array::<u8, 3>("pixels", [ANY; 3])?.1;
        let fits = [width, height].iter().all(|side| (1..=MAX_SIDE).contains(side));
        ensure!(
            fits && matches!(channels, 1 | 3),
            "impossible picture: {width} x {height} x {channels}"
        );
        if record.arrays.contains_key("mask") {
            record.array::<u8, 3>("mask", [height, width, 1])?;
        }
        let mut picture = Self {
            details: record.rows("details")?.to_vec(),
            record,
            size: [width, height],
            has_colour: false,
            anchor,
            mask_pyramid: None,
        };
        picture.has_colour = has_colour(picture.pixels());
        let pyramid = picture.image("mask").map(|mask| halved(workspace, mask)).transpose()?;
        picture.mask_pyramid = pyramid.map(Arc::new);
        Ok(picture)
    }

    fn image(&self, name: &str) -> Option<Pixels<'_>> {
        let (bytes, [.., channels]) = self.record.array::<u8, 3>(name, [ANY; 3]).ok()?;
        Some(Pixels::packed(bytes, self.size, channels))
    }

    pub fn pixels(&self) -> Pixels<'_> {
        self.image("pixels").expect("it was checked when the picture was made")
    }

    pub fn pyramid(&self, workspace: &Workspace) -> Result<Pyramid> {
        halved(workspace, self.pixels())
    }

    /// The picture as a scene that a template can be compared with.
    pub fn as_scene<'a>(&'a self, level: Level, pyramid: Option<&'a Pyramid>) -> Scene<'a> {
        Scene::new(level, self.pixels(), pyramid, self.has_colour)
    }

    /// Patches around points, at a pixel size that needs the picture's pyramid if it is above 1.
    pub fn cut(
        &self,
        level: Level,
        pyramid: Option<&Pyramid>,
        pixel: f32,
        centres: &[[f32; 2]],
    ) -> Patches {
        let masks = self.image("mask").zip(self.mask_pyramid.as_ref());
        let source = Source {
            pixels: match pyramid {
                Some(pyramid) => PointSampler::for_spacing(self.pixels(), pyramid, pixel),
                None => PointSampler::of(self.pixels()),
            },
            masks: masks.map(|(mask, pyramid)| {
                [pixel, 2.0 * pixel]
                    .map(|spacing| PointSampler::for_spacing(mask, pyramid, spacing))
            }),
            size: self.size.map(|side| side as f32),
            anchor: self.anchor,
            pixel,
        };
        Patches::cut(level, &source, centres)
    }

    /// Whether a point, measured from the anchor, lies within the picture.
    pub fn contains(&self, point: [f32; 2]) -> bool {
        (0..2)
            .all(|axis| (0.0..self.size[axis] as f32).contains(&(point[axis] + self.anchor[axis])))
    }
}

fn halved(workspace: &Workspace, pixels: Pixels) -> Result<Pyramid> {
    let mut pyramid = Pyramid::default();
    pyramid.rebuild(workspace, pixels, 2.0)?;
    Ok(pyramid)
}
