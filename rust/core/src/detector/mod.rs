//! The detector: boosted templates [`scan`] for candidates, and a [`verifier`] refines them.

mod calibration;
pub mod candidate;
mod class_sizes;
mod merging;
pub mod scan;
pub mod verifier;

use crate::detector::calibration::Calibration;
use crate::detector::candidate::Candidate;
use crate::detector::class_sizes::ClassSizes;
use crate::detector::scan::CandidateSearch;
use crate::detector::verifier::{Head, Verifier};
use crate::dot::search::SearchSpace;
use crate::error::{Result, ensure};
use crate::geometry::{Rect, TurnedRect};
use crate::image::depth::checked_range;
use crate::image::pixels::Pixels;
use crate::image::pyramid::Pyramid;
use crate::image::view::Image;
use crate::model::record::Record;
use crate::model::{check_threshold, impl_storage};
use crate::runtime::{Workspace, sort_descending, threads};

/// Below this many pixels, read or scanned, starting threads costs more than it saves.
const PARALLEL_PIXELS: f32 = 150_000.0;
/// The most pixels in the first layer of a search. Each takes about 3.5 bytes.
const MAX_SCANNED: f32 = 1e9;
/// A box may come out this many times beyond a size limit: it is an estimate, and the border may
/// cut it.
const SIZE_TOLERANCE: f32 = 1.25;

/// Finds objects of a category. Train one in Python, then [`load`](Self::load) it.
///
/// It keeps the memory that its largest frame needed, until it is dropped.
pub struct Detector {
    record: Record,
    class_names: Vec<String>,
    threshold: f32,
    min_size: f32,
    /// Whether it was trained in colour. If not, it turns images grey.
    colour: bool,
    value_range: Option<[f64; 2]>,
    candidates: CandidateSearch,
    verifier: Verifier,
    class_sizes: ClassSizes,
    calibration: Calibration,
    workspace: Workspace,
}

/// What [`Detector::detect`] looks for. The default is the model's own settings.
///
/// A size is the square root of a box's area, in pixels.
#[derive(Clone, Copy, Debug, Default)]
pub struct DetectOptions<'a> {
    /// The least confidence to report; 0 gives every candidate.
    pub threshold: Option<f32>,
    /// The smallest object. Larger is faster.
    pub min_size: Option<f32>,
    /// The largest object. By default there is no limit.
    pub max_size: Option<f32>,
    /// A box to search, in place of the whole image.
    pub region: Option<Rect>,
    /// Windows from [`ContextPrior::propose`](crate::ContextPrior::propose), about a thousand.
    /// Each size is then searched only where most of its windows lie.
    pub proposals: Option<&'a [Rect]>,
}

/// An object that a [`Detector`] found.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Detection {
    /// Its upright box, within the image.
    pub rect: Rect,
    /// The corners of its turned box, clockwise, if the detector [is oriented](Detector::is_oriented).
    /// Otherwise those of `rect`. A turned box may reach past the image's edge.
    pub corners: [[f32; 2]; 4],
    /// The direction of its turned box's long side, in degrees from -90 to 90, counter-clockwise on
    /// screen. It is 0 if the detector is not oriented.
    pub angle: f32,
    /// The chance that the box holds an object, and one of this class.
    pub confidence: f32,
    /// Its index in [`Detector::class_names`].
    pub class_id: usize,
    /// The score before calibration. Higher is surer.
    pub score: f32,
}

impl_storage!(Detector, "detector");

impl Detector {
    #[doc(hidden)]
    pub fn from_record(record: Record) -> Result<Self> {
        record.check_finite()?;
        let class_names: Vec<String> = record.get("class_names")?;
        let (threshold, min_size) = (record.get("threshold")?, record.get("min_size")?);
        check_threshold(threshold)?;
        check_size("min_size", min_size)?;
        let candidates = CandidateSearch::from_record(&record)?;
        let classes = class_names.len();
        ensure!(
            candidates.class_ids.iter().all(|class_id| *class_id < classes),
            "a cascade's class is not among the {classes} names"
        );
        Ok(Self {
            class_names,
            threshold,
            min_size,
            colour: record.get("colour")?,
            value_range: checked_range(record.get("value_range")?)?,
            verifier: Verifier::from_record(
                &record,
                Head { classes, oriented: candidates.is_oriented() },
            )?,
            candidates,
            class_sizes: ClassSizes::from_record(&record, classes)?,
            calibration: record.get("calibration")?,
            workspace: Workspace::default(),
            record,
        })
    }

    #[doc(hidden)]
    pub fn record(&self) -> Record {
        self.record.clone()
    }

    /// The name of each `class_id`.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// The least confidence that is reported by default.
    pub fn threshold(&self) -> f32 {
        self.threshold
    }

    /// The smallest object that is looked for by default, in pixels.
    pub fn min_size(&self) -> f32 {
        self.min_size
    }

    /// Whether it finds turned boxes.
    pub fn is_oriented(&self) -> bool {
        self.candidates.is_oriented()
    }

    /// The objects in an image, best first.
    pub fn detect(&self, image: &Image, options: &DetectOptions) -> Result<Vec<Detection>> {
        let threshold = options.threshold.unwrap_or(self.threshold);
        let max_size = options.max_size.unwrap_or(f32::INFINITY);
        let min_size = options.min_size.unwrap_or(self.min_size.min(max_size));
        check_threshold(threshold)?;
        ensure!(max_size >= 1.0, "max_size must be at least 1, got {max_size}");
        check_size("min_size", min_size)?;
        ensure!(min_size <= max_size, "min_size={min_size} is above max_size={max_size}");
        let size = [image.width(), image.height()];
        let region = options.region.map(|region| region.pixel_region(size)).transpose()?;
        let region = region.unwrap_or([0, 0, size[0], size[1]]);
        let corner = [region[0] as f32, region[1] as f32];
        let proposals: Option<Vec<Rect>> = (options.proposals)
            .map(|all| all.iter().map(|window| window.shifted(corner.map(|at| -at))).collect());

        let level = self.workspace.level;
        let mut found = self.workspace.with_scratch(|[bytes, grey]: &mut [Vec<u8>; 2]| {
            let pixels = image.to_pixels(level, self.value_range, bytes)?.crop(region);
            let pixels = if self.colour { pixels } else { pixels.to_grey(level, grey)? };
            let space =
                SearchSpace { sizes: [min_size, max_size], proposals: proposals.as_deref() };
            self.detect_pixels(pixels, space)
        })?;
        let sizes = options.min_size.unwrap_or(0.0) / SIZE_TOLERANCE..=max_size * SIZE_TOLERANCE;
        found.retain(|one| one.confidence >= threshold && sizes.contains(&one.size()));
        for one in &mut found {
            one.rect = one.rect.shifted(corner);
            one.corners = one.corners.map(|[x, y]| [x + corner[0], y + corner[1]]);
        }
        Ok(found)
    }

    fn detect_pixels(&self, pixels: Pixels, space: SearchSpace) -> Result<Vec<Detection>> {
        let (area, min_size) = ((pixels.width * pixels.height) as f32, space.sizes[0]);
        let step = self.candidates.finest_step(min_size);
        let scanned = area / step.powi(2);
        ensure!(
            scanned <= MAX_SCANNED,
            "min_size={min_size} would enlarge the image to {:.0} megapixels, and the limit is {:.0}",
            scanned / 1e6,
            MAX_SCANNED / 1e6
        );
        threads::run(scanned.max(area / 8.0) > PARALLEL_PIXELS, || {
            self.workspace.with_scratch(|pyramid: &mut Pyramid| {
                let finest = step.min(self.verifier.finest_step(min_size));
                pyramid.rebuild(&self.workspace, pixels, finest)?;
                self.detect_in(pyramid, space)
            })
        })
    }

    /// Every detection in a pyramid, best first.
    #[doc(hidden)]
    pub fn detect_in(&self, pyramid: &Pyramid, space: SearchSpace) -> Result<Vec<Detection>> {
        let (workspace, search) = (&self.workspace, &self.candidates);
        let mut found = if self.verifier.is_empty() {
            search.run(workspace, pyramid, space, usize::MAX, |hit, layers| {
                let class = (search.class_ids[hit.cascade], 1.0);
                self.detection(
                    search.voted_region(hit, layers),
                    hit.log_odds(),
                    class,
                    pyramid.size,
                )
            })?
        } else {
            let candidates =
                search.run(workspace, pyramid, space, usize::MAX, |hit, _| Candidate {
                    region: search.region(hit),
                    score: hit.log_odds(),
                    class_logits: vec![],
                })?;
            let mut verified = self.verifier.run(workspace, pyramid, candidates);
            verified.iter_mut().for_each(|one| self.class_sizes.apply(one));
            let describe = |one: &Candidate| {
                self.detection(one.region, one.score, one.best_class(), pyramid.size)
            };
            verified.iter().map(describe).collect()
        };
        sort_descending(&mut found, |one| one.confidence);
        Ok(found)
    }

    fn detection(
        &self,
        region: TurnedRect,
        score: f32,
        (class_id, chance): (usize, f32),
        size: [usize; 2],
    ) -> Detection {
        let region = if self.is_oriented() { region.long_side_first() } else { region };
        let (objectness, region) = self.calibration.apply(region, score);
        let (rect, confidence) = (region.bounds().clipped(size), chance * objectness);
        let region = if self.is_oriented() { region.long_side_first() } else { rect.into() };
        let (corners, angle) = (region.corners(), region.angle.to_degrees());
        Detection { rect, corners, angle, confidence, class_id, score }
    }
}

impl Detection {
    /// The square root of the area within its corners.
    fn size(&self) -> f32 {
        let [a, b, c, _] = self.corners;
        ((b[0] - a[0]).hypot(b[1] - a[1]) * (c[0] - b[0]).hypot(c[1] - b[1])).sqrt()
    }
}

fn check_size(name: &str, size: f32) -> Result<()> {
    ensure!((1.0..=1e9).contains(&size), "{name} must be from 1 to 1e9, got {size}");
    Ok(())
}
