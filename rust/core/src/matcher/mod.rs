//! The matcher. `search` runs its steps, which are, in order:
//!
//! 1. `candidates`: a coarse scan for the `views` of each `template`, within the call's `limits`.
//!    Where they are many, its `thumbnail` helps in `ranking` them.
//! 2. `verify`: the template's `edges` are found and its `pose` fitted by `least_squares`. Then
//!    its `outline` and the `appearance` of its `patches` give the confidence, less any `doubt`.
//! 3. `duplicates` are grouped by object.
//! 4. `settle`: a template's `marks` choose among the poses of its `symmetry`, and the `rivals`
//!    that remain are compared where they differ. The winner is then corrected for `parallax`.

mod appearance;
mod calibrated;
mod candidates;
mod doubt;
mod duplicates;
pub mod edges;
pub mod least_squares;
mod limits;
mod marks;
mod octet;
pub mod outline;
mod parallax;
pub mod patches;
mod picture;
pub mod pose;
mod ranking;
mod region;
mod result;
mod rivals;
pub mod scene;
mod search;
#[cfg(feature = "train")]
pub mod self_similarity;
mod settle;
mod sort_key;
mod statistics;
mod symmetry;
mod template;
mod thumbnail;
mod verify;
mod views;

#[cfg(all(test, feature = "train"))]
mod tests;

use std::sync::Arc;

use crate::calibration::Calibration;
use crate::dot::search::Search;
use crate::error::{Result, ensure};
use crate::image::view::Image;
use crate::matcher::candidates::Target;
use crate::matcher::limits::Limits;
pub use crate::matcher::region::Region;
pub use crate::matcher::result::Match;
use crate::matcher::search::Query;
use crate::matcher::template::Template;
use crate::model::record::Record;
use crate::model::{check_threshold, impl_storage};
use crate::runtime::Workspace;

const MAX_TEMPLATES: usize = 10_000;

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
    /// The least confidence to report; 0 gives the best candidates, however poor.
    pub threshold: Option<f32>,
    /// Stop at this many matches.
    pub max_matches: Option<usize>,
    /// Where a match's middle must lie.
    pub region: Option<Region<'a>>,
    /// The least and greatest angle, in degrees, within those that each template was added with.
    pub angles: Option<[f32; 2]>,
    /// The same for scale.
    pub scales: Option<[f32; 2]>,
    /// The classes to look for, as indices into [`Matcher::class_names`].
    pub classes: Option<&'a [usize]>,
    /// Allow for this camera's lens and slant, and give each match its place in the world. Angles
    /// and scales are then those of the frame as seen from straight above.
    pub calibration: Option<&'a Calibration>,
}

impl_storage!(Matcher, "matcher");

impl Matcher {
    #[doc(hidden)]
    pub fn from_record(mut record: Record) -> Result<Self> {
        let workspace = Arc::<Workspace>::default();
        let templates =
            record.parts("templates", |part| Template::from_record(&workspace, part))?;
        record.fields.remove("templates");
        record.arrays.retain(|name, _| !name.starts_with("templates."));
        record.check_finite()?;
        let empty = Self {
            threshold: check_threshold(record.get("threshold")?)?,
            search: Search::new(record.get("coder")?)?,
            settings: record,
            templates: Vec::new(),
            class_names: Vec::new(),
            workspace,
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
        self.clone().adding(Template::from_record(&self.workspace, record)?)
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
        ensure!(!template.views.is_empty(), "a template needs views");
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
        if let Some(calibration) = options.calibration {
            return calibrated::find(self, calibration, image, options);
        }
        ensure!(!self.templates.is_empty(), "the matcher has no template: call add first");
        let threshold = check_threshold(options.threshold.unwrap_or(self.threshold))?;
        let most = options.max_matches.unwrap_or(usize::MAX);
        ensure!(most > 0, "max_matches must be at least 1");
        let targets = self.targets(options)?;
        let (workspace, size) = (&*self.workspace, [image.width(), image.height()]);
        workspace.with_scratch(|[bytes, mask]: &mut [Vec<u8>; 2]| {
            let area = match options.region {
                Some(region) => region::around(&targets, region, size, mask)?,
                None => [0, 0, size[0], size[1]],
            };
            let pixels = image.to_pixels(workspace.level, None, bytes)?;
            // A grey scene is read to its end to tell, so that is done only where it matters.
            let matters = |one: &Target| one.template.needs_colour() || !one.template.colour;
            let has_colour = targets.iter().any(matters) && scene::has_colour(pixels);
            let region = options.region.map(|_| &mask[..]);
            let query = Query { threshold, most, region, has_colour };
            let found = search::find(workspace, &self.search, &targets, pixels.crop(area), query)?;
            let matches = found.iter().map(|one| {
                let index = targets[one.target].index;
                Match::new(one, [index, self.templates[index].1], [area[0], area[1]])
            });
            Ok(matches.collect())
        })
    }

    /// The templates that a call looks for.
    fn targets(&self, options: &MatchOptions) -> Result<Vec<Target<'_>>> {
        let MatchOptions { angles, scales, classes, .. } = *options;
        for (name, range) in [("angles", angles), ("scales", scales)] {
            let [low, high] = range.unwrap_or_default();
            ensure!(
                low <= high && (high - low).is_finite(),
                "{name} must be a least and a greatest value, got {low} and {high}"
            );
        }
        let count = self.class_names.len();
        ensure!(
            classes.unwrap_or(&[]).iter().all(|id| *id < count),
            "classes must be below {count}"
        );
        let wanted = self.templates.iter().enumerate();
        let wanted =
            wanted.filter(|(_, (_, class_id))| classes.is_none_or(|ids| ids.contains(class_id)));
        let targets = wanted.clone().filter_map(|(index, (template, _))| {
            let limits =
                Limits::new(template, angles.map(|range| range.map(f32::to_radians)), scales)?;
            Some(Target { index, template, limits })
        });
        let targets: Vec<_> = targets.collect();
        ensure!(
            !targets.is_empty() || wanted.count() == 0,
            "no template was added with these angles and scales: give wider ranges to add"
        );
        Ok(targets)
    }
}
