//! The turns and shifts that leave a template the same or nearly so, and the marks that tell those poses apart.

use std::f32::consts::TAU;

use crate::error::{Result, ensure};
use crate::matcher::patches::Patches;
use crate::matcher::picture::Picture;
use crate::matcher::pose::Pose;
use crate::model::record::Record;
use crate::runtime::Workspace;

/// The most poses, marks and repeats that a template may have. They bound the time per match.
pub const MAX_FOLDS: usize = 2048;
pub const MAX_MARKS: usize = 96;
pub const MAX_REPEATS: usize = 24;

pub struct Symmetry {
    /// The point that it turns about.
    pub centre: [f32; 2],
    /// The least turn that leaves the outline the same, in radians; 0 if any does.
    pub period: f32,
    /// How many evenly turned poses look much alike. For a round part, these are steps of about a
    /// pixel and a half at its marks.
    pub folds: usize,
    pub is_round: bool,
    /// Patches where those poses differ.
    pub marks: Patches,
    /// For each of those turns, how much the marks change in the template's own picture.
    pub changes: Vec<f32>,
    /// Shifts under which it looks much alike, as a row of leads does.
    pub repeats: Vec<[f32; 2]>,
    /// How much the first of them changes the marks.
    pub repeat_change: f32,
}

impl Symmetry {
    pub fn from_record(
        workspace: &Workspace,
        record: Option<Record>,
        picture: Option<&Picture>,
    ) -> Result<Self> {
        let mut symmetry = Self {
            centre: [0.0; 2],
            period: TAU,
            folds: 1,
            is_round: false,
            marks: Patches::default(),
            changes: Vec::new(),
            repeats: Vec::new(),
            repeat_change: 0.0,
        };
        let Some(record) = record else { return Ok(symmetry) };
        (symmetry.centre, symmetry.period) = (record.get("centre")?, record.get("period")?);
        ensure!(symmetry.period == 0.0 || symmetry.period > 1e-3, "the period is out of range");
        if let Some(picture) = picture {
            (symmetry.folds, symmetry.is_round) = (record.get("folds")?, record.get("is_round")?);
            let marks = record.rows("marks")?;
            symmetry.changes = record.array("changes", [symmetry.folds])?.0.to_vec();
            symmetry.repeats = record.rows("repeats")?.to_vec();
            symmetry.repeat_change = record.get("repeat_change")?;
            let fits = (1..=MAX_FOLDS).contains(&symmetry.folds)
                && marks.len() <= MAX_MARKS
                && symmetry.repeats.len() <= MAX_REPEATS;
            ensure!(fits, "the symmetry is out of range");
            symmetry.marks = picture.cut(workspace.level, None, 1.0, marks);
        }
        Ok(symmetry)
    }

    /// Whether two poses are the same, to within `slack` pixels at `radius`, after one of its turns.
    pub fn relates(&self, a: Pose, b: Pose, radius: f32, slack: f32) -> bool {
        let step = TAU / self.folds as f32;
        let step = if self.period > 0.0 { step.min(self.period) } else { f32::MIN_POSITIVE };
        let apart = (a.angle - b.angle).rem_euclid(step);
        let [from, to] = [a, b].map(|pose| pose.homography().apply(self.centre));
        let at_rim = radius * (apart.min(step - apart) * a.scale).hypot(a.scale - b.scale);
        (from[0] - to[0]).hypot(from[1] - to[1]).max(at_rim) < slack
    }
}
