//! The first stage of detection: the windows that the cascades accept and suppression keeps.

use crate::dot::cascade::Cascade;
use crate::dot::search::{Hit, Layers, Search, SearchSpace};
use crate::error::{Result, ensure};
use crate::geometry::{Overlap, Rect, suppress};
use crate::image::pyramid::Pyramid;
use crate::model::record::Record;
use crate::runtime::Workspace;

pub struct CandidateSearch {
    search: Search,
    pub cascades: Vec<Cascade>,
    /// The class that each cascade finds. A verifier, if there is one, names the class instead.
    pub class_ids: Vec<usize>,
    overlap: Overlap,
}

impl CandidateSearch {
    pub fn from_record(record: &Record) -> Result<Self> {
        let read =
            |part: Record| Ok((Cascade::from_record(&part)?, part.get::<usize>("class_id")?));
        let (cascades, class_ids): (Vec<_>, _) =
            record.parts("cascades", read)?.into_iter().unzip();
        ensure!(!cascades.is_empty(), "a detector needs at least one cascade");
        let (search, overlap) = (Search::new(record.get("coder")?)?, record.get("overlap")?);
        Ok(Self { search, cascades, class_ids, overlap })
    }

    /// The finest sampling of the image that a search from `min_size` up needs.
    pub fn finest_step(&self, min_size: f32) -> f32 {
        self.search.finest_step(&self.cascades, min_size)
    }

    /// Reports the best `limit` candidates, best first.
    pub fn run<R>(
        &self,
        workspace: &Workspace,
        pyramid: &Pyramid,
        space: SearchSpace,
        limit: usize,
        report: impl Fn(&Hit, &Layers) -> R,
    ) -> Result<Vec<R>> {
        workspace.with_scratch(|layers: &mut Layers| {
            let mut hits = self.search.run(workspace, &self.cascades, pyramid, space, layers)?;
            hits.sort_by_key(|hit| std::cmp::Reverse(hit.score));
            let rects: Vec<Rect> = hits.iter().map(|hit| hit.rect).collect();
            let owners = suppress(workspace.level, &rects, self.overlap);
            let kept = hits.iter().enumerate().filter(|(rank, _)| owners[*rank] == *rank);
            Ok(kept.take(limit).map(|(_, hit)| report(hit, layers)).collect())
        })
    }

    /// A hit's box, in the shape of the examples whose templates voted for it most.
    pub fn voted_box(&self, hit: &Hit, layers: &Layers) -> Rect {
        let log_aspect = self.cascades[hit.cascade].log_aspect(&layers.sample(&self.cascades, hit));
        log_aspect.map_or(hit.rect, |log_aspect| {
            let sides = [0.5, -0.5].map(|power| (power * log_aspect).exp() * hit.rect.size());
            Rect::around(hit.rect.centre(), sides)
        })
    }
}
