//! The context prior: patches of an image's [`channels`] go down a [`forest`] in its
//! [`traversal`], and [`sampling`] draws windows from the leaves that they reach.

pub mod channel_set;
pub mod channels;
pub mod forest;
mod gather;
mod hog;
mod sampling;
pub mod traversal;

use fastrand::Rng;

use crate::error::{Error, Result, ensure};
use crate::geometry::Rect;
use crate::image::depth::checked_range;
use crate::image::pyramid::Pyramid;
use crate::image::view::Image;
use crate::model::impl_storage;
use crate::model::record::Record;
use crate::prior::channels::{Channels, Layout};
use crate::prior::forest::Forest;
use crate::prior::sampling::{Sampler, Sampling};
use crate::prior::traversal::PackedForest;
use crate::runtime::{Workspace, check_memory};

/// The most windows in one call, which take 80 MB.
const MAX_WINDOWS: usize = 5_000_000;
const MAX_TREES: usize = 1000;

/// Says where objects are likely to be, so that a slow detector can skip the rest.
///
/// It keeps the memory that its largest frame needed, until it is dropped.
pub struct ContextPrior {
    record: Record,
    class_names: Vec<String>,
    value_range: Option<[f64; 2]>,
    layout: Layout,
    sampler: Sampler,
    workspace: Workspace,
}

impl_storage!(ContextPrior, "prior");

impl ContextPrior {
    #[doc(hidden)]
    pub fn from_record(record: Record) -> Result<Self> {
        record.check_finite()?;
        let layout = record.get::<Layout>("layout")?.checked()?;
        let sampling: Sampling = record.get("sampling")?;
        ensure!(
            sampling.windows_per_patch > 0
                && (1..=100_000).contains(&sampling.ranked_patches)
                && sampling.moves <= 10
                && (0.0..=2.0).contains(&sampling.pooling)
                && (0.0..=8.0).contains(&sampling.rank_exponent),
            "a setting is out of range in {sampling:?}"
        );
        let forest = |name: &str, used: usize| -> Result<Option<PackedForest>> {
            let trees = record.parts(name, |tree| Forest::from_record(&tree, layout))?;
            ensure!(trees.len() <= MAX_TREES, "a forest may have at most {MAX_TREES} trees");
            Ok(trees.into_iter().take(used).reduce(Forest::joined).as_ref().map(PackedForest::new))
        };
        let regression = forest("regression", MAX_TREES)?
            .ok_or_else(|| Error::invalid("a prior needs a regression tree"))?;
        let ranking = forest("ranking", sampling.ranking_trees)?;
        let workspace = Workspace::default();
        Ok(Self {
            class_names: record.get("class_names")?,
            value_range: checked_range(record.get("value_range")?)?,
            layout,
            sampler: Sampler { regression, ranking, sampling, level: workspace.level },
            workspace,
            record,
        })
    }

    #[doc(hidden)]
    pub fn record(&self) -> Record {
        self.record.clone()
    }

    /// The classes that it was trained on. It does not tell them apart.
    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// `count` likely boxes, in no order. They may reach past the image's edge.
    ///
    /// The same image and seed give the same boxes. `count` may be up to five million.
    pub fn propose(&self, image: &Image, count: usize, seed: u64) -> Result<Vec<Rect>> {
        ensure!(count <= MAX_WINDOWS, "at most {MAX_WINDOWS} windows can be drawn, got {count}");
        let workspace = &self.workspace;
        workspace.with_scratch(|(bytes, pyramid, channels): &mut (Vec<u8>, Pyramid, Channels)| {
            let pixels = image.to_pixels(workspace.level, self.value_range, bytes)?;
            pyramid.rebuild(workspace, pixels, self.layout.finest_step())?;
            channels.rebuild(workspace, self.layout, pyramid)?;
            check_memory(self.sampler.memory(channels, count))?;
            Ok(self.sampler.sample(channels, count, &mut Rng::with_seed(seed)))
        })
    }
}
