//! The angles and scales at which one call looks for one template.

use std::f32::consts::TAU;

use crate::matcher::pose::{Pose, PoseRange};
use crate::matcher::symmetry::Symmetry;
use crate::matcher::template::Template;

/// Angles this close, in radians, are equal but for rounding.
const ROUNDING: f32 = 1e-5;
/// A fit may lean this many radians further than was asked: a part off the camera's axis is seen
/// more from the side.
const TILT_SLACK: f32 = 0.15;
/// The camera is at least this many of the object's radii away.
const MIN_DISTANCE: f32 = 4.0;
/// Repeats are tried at each turn of a template with up to this many, such as a square chip.
const FEW_FOLDS: usize = 4;

#[derive(Clone, Copy)]
pub struct Limits {
    /// What a match may report.
    pub reported: PoseRange,
    /// What a fit may move through. Its angle is free if the range holds every distinct pose, and
    /// fixed if they are all the same.
    pub fitted: PoseRange,
}

impl Limits {
    /// The template's own ranges within the call's, or `None` if they have nothing in common.
    pub fn new(
        template: &Template,
        angles: Option<[f32; 2]>,
        scales: Option<[f32; 2]>,
    ) -> Option<Self> {
        let overlap = |a: [f32; 2], b: [f32; 2]| {
            let (low, high) = (a[0].max(b[0]), a[1].min(b[1]));
            (low <= high + ROUNDING).then_some([low, high.max(low)])
        };
        let is_full = |[low, high]: [f32; 2]| high - low >= TAU - ROUNDING;
        let own = template.angles;
        let angles = match angles {
            Some(asked) if is_full(own) => asked,
            Some(asked) if !is_full(asked) => {
                let turns = ((middle(asked) - middle(own)) / TAU).round();
                overlap(asked, own.map(|angle| angle + TAU * turns))?
            }
            _ => own,
        };
        let scales = overlap(scales.unwrap_or(template.scales), template.scales)?;
        let period = template.symmetry.period;
        let fitted = if period == 0.0 {
            [0f32.clamp(angles[0], angles[1]); 2]
        } else if angles[1] - angles[0] >= period - ROUNDING {
            [f32::NEG_INFINITY, f32::INFINITY]
        } else {
            angles
        };
        let (sin, cos) =
            if template.tilt > 0.0 { template.tilt + TILT_SLACK } else { 0.0 }.sin_cos();
        let lean = [(1.0 - cos) / 2.0, sin / (MIN_DISTANCE * template.radius)];
        Some(Self {
            reported: PoseRange { angles, scales, lean },
            fitted: PoseRange { angles: fitted, scales, lean },
        })
    }

    /// A view's pose, turned by whole periods into the range; `None` if the range is still more
    /// than `slack` away, in radians or in the logarithm of scale.
    pub fn start(&self, template: &Template, pose: Pose, slack: f32) -> Option<Pose> {
        let (angles, symmetry) = (self.fitted.angles, &template.symmetry);
        let turn = match middle(angles) - pose.angle {
            away if !away.is_finite() => 0.0,
            away if symmetry.period == 0.0 => away,
            away => (away / symmetry.period).round() * symmetry.period,
        };
        let pose = if turn == 0.0 { pose } else { pose.turned(symmetry.centre, turn) };
        let within = self.fitted.clamp(pose);
        let away = (within.angle - pose.angle).abs().max((within.scale / pose.scale).ln().abs());
        (away <= slack).then_some(within)
    }

    /// The pose after each of a symmetry's turns from `first` on, if that is within the limits.
    pub fn turns(&self, symmetry: &Symmetry, pose: Pose, first: f32) -> Vec<Option<Pose>> {
        let turned = |fold| {
            let turn = first + TAU * fold as f32 / symmetry.folds as f32;
            let turn = turn + self.turn_into_range(pose.angle + turn, TAU)?;
            Some(pose.turned(symmetry.centre, turn))
        };
        (0..symmetry.folds).map(turned).collect()
    }

    /// Those poses if they are few, or else the pose alone.
    pub fn few_turns(&self, symmetry: &Symmetry, pose: Pose) -> Vec<Pose> {
        match symmetry.folds <= FEW_FOLDS {
            true => self.turns(symmetry, pose, 0.0).into_iter().flatten().collect(),
            false => vec![pose],
        }
    }

    /// The turn, in whole periods, that brings an angle into the reported range and nearest to
    /// zero; `None` if there is none.
    pub fn turn_into_range(&self, angle: f32, period: f32) -> Option<f32> {
        let [low, high] = self.reported.angles;
        let fewest = ((low - ROUNDING - angle) / period).ceil();
        let most = ((high + ROUNDING - angle) / period).floor();
        (fewest <= most).then(|| period * (-angle / period).round_ties_even().clamp(fewest, most))
    }
}

fn middle([low, high]: [f32; 2]) -> f32 {
    (low + high) / 2.0
}
