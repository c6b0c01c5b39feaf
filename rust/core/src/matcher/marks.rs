//! Choosing among the poses of a nearly symmetric or repeating template, by its marks.

use crate::matcher::appearance::Lighting;
use crate::matcher::limits::Limits;
use crate::matcher::patches::Channels;
use crate::matcher::pose::Pose;
use crate::matcher::rivals::MIN_DIFFERENCE;
use crate::matcher::scene::Scene;
use crate::matcher::symmetry::Symmetry;

/// Two poses are tied if the scene tells them apart by less than this share of what the template's
/// own picture does.
const TIED: f32 = 0.2;

/// A template's marks, as one object in a scene shows them.
pub struct Marks<'a> {
    pub scene: &'a Scene<'a>,
    pub symmetry: &'a Symmetry,
    pub limits: &'a Limits,
    pub lighting: Lighting,
    pub channels: Channels,
}

impl Marks<'_> {
    /// The sum of the marks' similarities at a pose.
    pub fn score(&self, pose: Pose) -> f32 {
        let pairs =
            self.symmetry.marks.compare(self.scene, &pose.homography(), pose.scale, self.channels);
        pairs.iter().map(|pair| self.lighting.similarity(pair)).sum()
    }

    /// A pose some repeats away, if the marks are plainly there and not at this one.
    pub fn better_repeat(&self, pose: Pose) -> Option<Pose> {
        let Symmetry { repeats, repeat_change, .. } = self.symmetry;
        repeats.first()?;
        let turns = self.limits.few_turns(self.symmetry, pose);
        let here = turns.iter().map(|pose| self.score(*pose)).fold(0.0, f32::max);
        let shifted = turns.iter().flat_map(|pose| {
            repeats.iter().map(|shift| Pose { anchor: pose.homography().apply(*shift), ..*pose })
        });
        let (best, score) =
            shifted.map(|pose| (pose, self.score(pose))).max_by(|a, b| a.1.total_cmp(&b.1))?;
        (score - here > (TIED * repeat_change).max(MIN_DIFFERENCE)).then_some(best)
    }

    /// Of the turns that look alike, the one that the marks point to; and of several, the one
    /// nearest zero. Also says whether the marks were seen at all.
    pub fn best_turn(&self, pose: Pose) -> Option<(Pose, bool)> {
        let Symmetry { folds, is_round, ref changes, .. } = *self.symmetry;
        // A round part's poses are counted from the angle nearest zero, so that it is among them.
        let [low, high] = self.limits.reported.angles;
        let first = if is_round { 0f32.clamp(low, high) - pose.angle } else { 0.0 };
        let poses = self.limits.turns(self.symmetry, pose, first);
        let scores: Vec<_> =
            poses.iter().map(|pose| pose.map_or(f32::MIN, |pose| self.score(pose))).collect();
        let best = (0..folds).max_by(|a, b| scores[*a].total_cmp(&scores[*b]))?;
        let is_tied = |fold: &usize| {
            let change = changes[(fold + folds - best) % folds];
            scores[best] - scores[*fold] <= TIED * change || change < MIN_DIFFERENCE && !is_round
        };
        // The steps on either side of a round part's best one are the same pose, but less exact.
        let is_distinct = |fold: &usize| {
            let beside = scores[(fold + 1) % folds].max(scores[(fold + folds - 1) % folds]);
            !is_round || *fold == 0 || scores[*fold] >= beside
        };
        let tied = (0..folds).filter(is_tied);
        let choices = tied.clone().filter(is_distinct).filter_map(|fold| poses[fold]);
        let nearest_zero = choices.min_by(|a, b| a.angle.abs().total_cmp(&b.angle.abs()))?;
        Some((nearest_zero, 2 * tied.count() < folds))
    }
}
