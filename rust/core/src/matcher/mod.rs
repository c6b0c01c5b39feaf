//! The matcher: a coarse [`search`] of every view of each [`template`], then an exact [`pose`].

mod duplicates;
pub mod edges;
pub mod evidence;
mod flats;
pub mod pose;
mod search;
mod shape;
mod template;
#[cfg(all(test, feature = "train"))]
mod tests;

use std::sync::Arc;

use crate::dot::search::Search;
use crate::error::{Result, ensure};
use crate::geometry::Rect;
use crate::image::view::Image;
use crate::matcher::search::{Found, Query};
use crate::matcher::template::Template;
use crate::model::record::Record;
use crate::model::{check_threshold, impl_storage};
use crate::runtime::{Workspace, grow};

const MAX_TEMPLATES: usize = 10_000;
/// Pixels around an object that fitting its edges may read.
const EDGE_MARGIN: usize = 8;

/// Finds specific objects, with their poses. Build one in Python, then [`load`](Self::load) it.
///
/// It keeps the memory that its largest frame needed, until it is dropped.
#[derive(Clone)]
pub struct Matcher {
    /// Everything but the templates.
    settings: Record,
    threshold: f32,
    search: Search,
    /// Each template, with its class.
    templates: Vec<(Arc<Template>, usize)>,
    class_names: Vec<String>,
    workspace: Arc<Workspace>,
}

/// What [`Matcher::find`] looks for. The default is the model's own settings.
#[derive(Clone, Copy, Debug, Default)]
pub struct MatchOptions<'a> {
    /// The least confidence to report; 0 gives every candidate.
    pub threshold: Option<f32>,
    /// Stop at this many matches.
    pub max_matches: Option<usize>,
    /// Where a match's middle must lie.
    pub region: Option<Region<'a>>,
}

/// A part of an image.
#[derive(Clone, Copy, Debug)]
pub enum Region<'a> {
    /// A box.
    Rect(Rect),
    /// One byte for each pixel of the image, row by row. Those that are not zero are in the region.
    Mask(&'a [u8]),
}

/// An object that a [`Matcher`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Match {
    /// The bounds of its corners.
    pub rect: Rect,
    /// How well it matches, from 0 to 1.
    pub confidence: f32,
    /// Its index in [`Matcher::class_names`].
    pub class_id: usize,
    /// Where the template's origin lies.
    pub center: [f64; 2],
    /// Degrees, counter-clockwise on screen.
    pub angle: f64,
    /// The object's size over the template's.
    pub scale: f64,
    /// The template's own corners, clockwise from its top left.
    pub corners: [[f64; 2]; 4],
    /// The affine map from template to scene. It counts pixel centres, as OpenCV's `warpAffine` does.
    pub matrix: [[f64; 3]; 2],
    /// The edges' RMS misfit, in pixels.
    pub residual: f64,
}

impl_storage!(Matcher, "matcher");

impl Matcher {
    #[doc(hidden)]
    pub fn from_record(mut record: Record) -> Result<Self> {
        let templates = record.parts("templates", Template::from_record)?;
        record.fields.remove("templates");
        record.arrays.retain(|name, _| !name.starts_with("templates."));
        record.check_finite()?;
        let empty = Self {
            threshold: check_threshold(record.get("threshold")?)?,
            search: Search::new(record.get("coder")?)?,
            settings: record,
            templates: Vec::new(),
            class_names: Vec::new(),
            workspace: Arc::default(),
        };
        templates.into_iter().try_fold(empty, Self::adding)
    }

    #[doc(hidden)]
    pub fn record(&self) -> Record {
        let mut record = self.settings.clone();
        record.set_parts("templates", self.templates.iter().map(|(own, _)| own.record.clone()));
        record
    }

    /// This matcher with one more template. The two share the others.
    #[doc(hidden)]
    pub fn with_template(&self, record: Record) -> Result<Self> {
        self.clone().adding(Template::from_record(record)?)
    }

    /// This matcher with another default threshold.
    pub fn with_threshold(&self, threshold: f32) -> Result<Self> {
        let mut changed = Self { threshold: check_threshold(threshold)?, ..self.clone() };
        // By way of its shortest text, so that 0.6 is not saved as 0.6000000238.
        let shortest = threshold.to_string().parse::<f64>().ok();
        changed.settings.fields.insert("threshold".into(), shortest.into());
        Ok(changed)
    }

    fn adding(mut self, template: Template) -> Result<Self> {
        ensure!(
            self.templates.len() < MAX_TEMPLATES,
            "a matcher holds at most {MAX_TEMPLATES} templates"
        );
        let known = self.class_names.iter().position(|name| *name == template.name);
        let class_id = known.unwrap_or(self.class_names.len());
        if known.is_none() {
            self.class_names.push(template.name.clone());
        }
        self.templates.push((Arc::new(template), class_id));
        Ok(self)
    }

    /// The name of each `class_id`, in the order in which they were first added.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// The least confidence that is reported by default.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// The objects in an image, best first, with one match for each.
    pub fn find(&self, image: &Image, options: &MatchOptions) -> Result<Vec<Match>> {
        ensure!(!self.templates.is_empty(), "the matcher has no template: call add first");
        let threshold = check_threshold(options.threshold.unwrap_or(self.threshold))?;
        let most = options.max_matches.unwrap_or(usize::MAX);
        ensure!(most > 0, "max_matches must be at least 1");
        let (workspace, size) = (&*self.workspace, [image.width(), image.height()]);
        workspace.with_scratch(|[bytes, mask]: &mut [Vec<u8>; 2]| {
            let area = match options.region {
                Some(region) => self.around_region(region, size, mask)?,
                None => [0, 0, size[0], size[1]],
            };
            let pixels = image.to_pixels(workspace.level, None, bytes)?.crop(area);
            let query = Query { threshold, most, region: options.region.map(|_| &mask[..]) };
            let shapes: Vec<_> = self.templates.iter().map(|(own, _)| &own.shape).collect();
            let found = search::find(workspace, &self.search, &shapes, pixels, query)?;
            Ok(found.iter().map(|one| self.describe(one, [area[0], area[1]])).collect())
        })
    }

    /// The part of the image within a template's reach of a region. Fills the region's mask there.
    fn around_region(
        &self,
        region: Region,
        size: [usize; 2],
        mask: &mut Vec<u8>,
    ) -> Result<[usize; 4]> {
        let bounds = match region {
            Region::Rect(rect) => rect.pixel_region(size)?,
            Region::Mask(given) => {
                let (expected, actual) = (size[0] * size[1], given.len());
                ensure!(expected == actual, "a region's mask needs {expected} bytes, got {actual}");
                mask_bounds(given, size[0]).unwrap_or([0, 0, 1, 1])
            }
        };
        let radius = |own: &Template| {
            own.size[0].hypot(own.size[1]) / 2.0 * f64::from(own.shape.freedom.scales[1])
        };
        let reach = self.templates.iter().map(|(own, _)| radius(own) as u32).max().unwrap_or(0);
        let reach = (reach as usize).saturating_add(EDGE_MARGIN);
        let [x0, y0] = [0, 1].map(|axis| bounds[axis].saturating_sub(reach));
        let [x1, y1] = [0, 1].map(|axis| bounds[axis + 2].saturating_add(reach).min(size[axis]));
        mask.clear();
        grow(mask, (x1 - x0) * (y1 - y0))?;
        for y in bounds[1]..bounds[3] {
            let row = &mut mask[(y - y0) * (x1 - x0)..][bounds[0] - x0..bounds[2] - x0];
            match region {
                Region::Rect(_) => row.fill(1),
                Region::Mask(given) => {
                    row.copy_from_slice(&given[y * size[0]..][bounds[0]..bounds[2]])
                }
            }
        }
        Ok([x0, y0, x1, y1])
    }

    /// A fit as the caller sees it. `corner` is where the searched part lies in the image.
    fn describe(&self, Found { shape, fit }: &Found, corner: [usize; 2]) -> Match {
        let (template, class_id) = &self.templates[*shape];
        let (angle, scale) =
            (template.reported_angle(fit.pose.angle.into()), fit.pose.scale.into());
        let (sin, cos) = angle.sin_cos();
        let linear = [[cos * scale, sin * scale], [-sin * scale, cos * scale]];
        let place = |[x, y]: [f64; 2]| {
            let [x, y] = [x - template.anchor[0], y - template.anchor[1]];
            [0, 1].map(|axis| {
                let anchor = f64::from(fit.pose.anchor[axis]) + corner[axis] as f64;
                anchor + linear[axis][0] * x + linear[axis][1] * y
            })
        };
        let [width, height] = template.size;
        let corners = [[0.0, 0.0], [width, 0.0], [width, height], [0.0, height]].map(place);
        let bound = |side: usize| {
            let along = corners.iter().map(|corner| corner[side % 2] as f32);
            if side < 2 { along.fold(f32::MAX, f32::min) } else { along.fold(f32::MIN, f32::max) }
        };
        Match {
            rect: Rect(std::array::from_fn(bound)),
            confidence: fit.confidence,
            class_id: *class_id,
            center: place(template.origin),
            angle: angle.to_degrees(),
            scale,
            corners,
            matrix: [0, 1]
                .map(|axis| [linear[axis][0], linear[axis][1], place([0.5; 2])[axis] - 0.5]),
            residual: fit.residual.into(),
        }
    }
}

/// The bounds of the bytes that are not zero, if there are any.
fn mask_bounds(mask: &[u8], width: usize) -> Option<[usize; 4]> {
    let rows = mask.chunks(width).enumerate().filter_map(|(y, row)| {
        let is_set = |byte: &u8| *byte != 0;
        Some([row.iter().position(is_set)?, y, row.iter().rposition(is_set)? + 1, y + 1])
    });
    rows.reduce(|a, b| [a[0].min(b[0]), a[1], a[2].max(b[2]), b[3]])
}
