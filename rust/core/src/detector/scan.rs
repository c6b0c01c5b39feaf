//! The first stage of detection: the windows that the cascades accept and suppression keeps.

use crate::dot::cascade::Cascade;
use crate::dot::search::{Hit, Layers, Search, SearchSpace};
use crate::error::{Result, ensure};
use crate::geometry::{Overlap, Rect, TurnedRect, suppress_turned};
use crate::image::pyramid::Pyramid;
use crate::model::record::Record;
use crate::runtime::{Workspace, sort_descending};

pub struct CandidateSearch {
    search: Search,
    pub cascades: Vec<Cascade>,
    /// The class that each cascade finds. A verifier, if there is one, names the class instead.
    pub class_ids: Vec<usize>,
    /// For each cascade of an oriented detector, the turned box that its window stands for.
    turns: Vec<Option<Turn>>,
    overlap: Overlap,
}

#[derive(Clone, Copy, serde::Deserialize)]
struct Turn {
    /// Radians, counter-clockwise on screen.
    angle: f32,
    /// The box's width and height, over the window's size.
    sides: [f32; 2],
}

impl CandidateSearch {
    pub fn from_record(record: &Record) -> Result<Self> {
        let read =
            |part: Record| Ok((Cascade::from_record(&part)?, part.get::<usize>("class_id")?));
        let (cascades, class_ids): (Vec<_>, _) =
            record.parts("cascades", read)?.into_iter().unzip();
        ensure!(!cascades.is_empty(), "a detector needs at least one cascade");
        let (search, overlap) = (Search::new(record.get("coder")?)?, record.get("overlap")?);
        let turns = record.parts("cascades", |part| part.get::<Option<Turn>>("turn"))?;
        let mut sides = turns.iter().flatten().flat_map(|turn| turn.sides);
        ensure!(sides.all(|side| (0.01..100.0).contains(&side)), "a turned box is out of range");
        Ok(Self { search, cascades, class_ids, turns, overlap })
    }

    /// Whether its candidates are turned boxes.
    pub fn is_oriented(&self) -> bool {
        self.turns.iter().any(Option::is_some)
    }

    /// The box that a hit stands for.
    pub fn region(&self, hit: &Hit) -> TurnedRect {
        self.turns[hit.cascade].map_or(hit.rect.into(), |Turn { angle, sides }| {
            let sides = sides.map(|side| side * hit.rect.size());
            TurnedRect { rect: Rect::around(hit.rect.centre(), sides), angle }
        })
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
            sort_descending(&mut hits, |hit| hit.score);
            let boxes: Vec<_> = hits.iter().map(|hit| self.region(hit)).collect();
            let owners =
                suppress_turned(workspace.level, &boxes, self.overlap, |_, _| self.overlap);
            let kept = hits.iter().enumerate().filter(|(rank, _)| owners[*rank] == *rank);
            Ok(kept.take(limit).map(|(_, hit)| report(hit, layers)).collect())
        })
    }

    /// A hit's box, in the shape of the examples whose templates voted for it most.
    pub fn voted_region(&self, hit: &Hit, layers: &Layers) -> TurnedRect {
        let log_aspect = self.cascades[hit.cascade].log_aspect(&layers.sample(&self.cascades, hit));
        log_aspect.filter(|_| self.turns[hit.cascade].is_none()).map_or(
            self.region(hit),
            |log_aspect| {
                let sides = [0.5, -0.5].map(|power| (power * log_aspect).exp() * hit.rect.size());
                Rect::around(hit.rect.centre(), sides).into()
            },
        )
    }
}
