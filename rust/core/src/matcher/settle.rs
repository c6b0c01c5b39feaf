//! From the hypotheses that fit one object to the one match for it.

use std::f32::consts::TAU;

use crate::matcher::marks::Marks;
use crate::matcher::parallax;
use crate::matcher::pose::PoseRange;
use crate::matcher::rivals::Hypothesis;
use crate::matcher::search::Job;
use crate::matcher::verify::{Fit, Fitter, MINOR_WEIGHT};

/// A hypothesis this far behind the best for its object is no rival to it.
const RIVAL_MARGIN: f32 = 0.15;
/// Nor is one below this confidence, where too little is seen for small differences to tell.
const MIN_RIVAL: f32 = 0.45;
/// The most poses of one template that compete for one object, and the most of them at one angle.
const MAX_POSES: usize = 5;
const MAX_PARALLEL_POSES: usize = 2;
/// The most moves from one repeat of a pose to a better one.
const MAX_HOPS: usize = 3;
/// A turn is whole to within this many radians, which is rounding.
const WHOLE_TURN: f32 = 1e-4;
/// Poses whose outlines lie within this many samples of each other are one.
const SAME_POSE: f32 = 1.5;

impl<'a> Job<'a, '_> {
    /// The best of one object's hypotheses, refined, if it reaches the threshold.
    pub fn settle(&self, hypotheses: Vec<Hypothesis<'a>>) -> Option<Hypothesis<'a>> {
        let least = (hypotheses.first()?.confidence() - RIVAL_MARGIN).max(MIN_RIVAL);
        let mut rivals: Vec<Hypothesis> = Vec::new();
        for one in hypotheses {
            let Hypothesis { template, fit: Fit { pose, outline, .. }, .. } = &one;
            let mut siblings = rivals.iter().filter(|other| other.target == one.target);
            let is_parallel = |other: &&Hypothesis| {
                pose.turn_to(other.fit.pose) * template.radius < SAME_POSE * outline.spacing
            };
            let is_new = siblings.clone().count() < MAX_POSES
                && siblings.clone().filter(is_parallel).count() < MAX_PARALLEL_POSES
                && !siblings.any(|other| {
                    template.symmetry.relates(
                        *pose,
                        other.fit.pose,
                        template.radius,
                        SAME_POSE * outline.spacing,
                    )
                });
            if rivals.is_empty() || is_new && one.confidence() >= least {
                rivals.push(one);
            }
        }
        rivals.iter_mut().for_each(|one| self.refine(one));
        rivals.retain(|one| {
            one.confidence() >= self.query.threshold && self.admits(one.target, one.fit.pose)
        });
        let best = rivals.iter().map(Hypothesis::confidence).fold(0.0, f32::max);
        rivals.retain(|one| one.confidence() >= best - RIVAL_MARGIN);
        let mut winner =
            rivals.into_iter().reduce(|a, b| if b.beats(&a, self.scene) { b } else { a })?;
        let Hypothesis { target, template, ref mut fit } = winner;
        let limits = &self.targets[target].limits;
        // A leaning part has no one scale, and its fit already follows parallax.
        if limits.reported.is_flat() {
            fit.pose = parallax::of_middle(self.scene, template, limits, fit).unwrap_or(fit.pose);
            Fitter::new(self.scene, template, limits.reported, fit.pose).clamp(fit);
        }
        self.admits(target, winner.fit.pose).then_some(winner)
    }

    /// Refines a hypothesis, and moves it to the right one of the poses that look alike.
    fn refine(&self, Hypothesis { target, template, fit }: &mut Hypothesis) {
        let (scene, limits, symmetry) =
            (self.scene, &self.targets[*target].limits, &template.symmetry);
        Fitter::new(scene, template, limits.fitted, fit.pose).refine(fit);
        if symmetry.marks.is_empty() {
            let period = if symmetry.period > 0.0 { symmetry.period } else { TAU };
            let turn = limits.turn_into_range(fit.pose.angle, period).unwrap_or(0.0);
            fit.pose = fit.pose.turned(symmetry.centre, turn);
            return;
        }
        let (lighting, channels) = (fit.score.lighting, template.channels(scene));
        let marks = Marks { scene, symmetry, limits, lighting, channels };
        let refitted = |fit: &Fit, pose, angles| {
            let moved = Fitter::new(scene, template, PoseRange { angles, ..limits.fitted }, pose)
                .refit(fit, pose);
            (moved.score.confidence > fit.score.confidence - RIVAL_MARGIN).then_some(moved)
        };
        for _ in 0..MAX_HOPS {
            let repeat = marks.better_repeat(fit.pose);
            let Some(better) = repeat.and_then(|pose| refitted(fit, pose, limits.fitted.angles))
            else {
                break;
            };
            *fit = better;
        }
        if let Some((pose, is_marked)) = marks.best_turn(fit.pose) {
            // Without its marks, nothing holds a round part's angle.
            let angles = if is_marked || !symmetry.is_round {
                limits.reported.angles
            } else {
                [pose.angle; 2]
            };
            let is_other = pose.turn_to(fit.pose) > WHOLE_TURN;
            let other = is_other.then(|| refitted(fit, pose, angles)).flatten();
            *fit = other.unwrap_or_else(|| Fit { pose, ..fit.clone() });
        }
        let missing = 1.0 - marks.score(fit.pose) / symmetry.marks.len() as f32;
        fit.score.confidence *= 1.0 - MINOR_WEIGHT * missing * missing;
    }
}
