//! Which hypotheses are taken for one object. The template is a disc with a radius of 60 pixels.

use super::outline::{Point, fit};
use crate::matcher::appearance::Lighting;
use crate::matcher::duplicates::group_by_object;
use crate::matcher::pose::Pose;
use crate::matcher::rivals::Hypothesis;
use crate::matcher::template::Template;
use crate::matcher::verify::{Fit, Score};

const FIRST: [f32; 2] = [5000.0, 3000.0];

/// One that found these edges, each as its place in the scene and the direction of its normal.
fn hypothesis<'a>(template: &'a Template, anchor: [f32; 2], edges: &[[f32; 3]]) -> Hypothesis<'a> {
    let point = |&[x, y, facing]: &[f32; 3]| {
        let at = [x - anchor[0] - 1.5 * facing.cos(), y - anchor[1] - 1.5 * facing.sin()];
        Point { at, facing, offset: 1.5, polarity: 1.0 }
    };
    let outline = fit(&edges.iter().map(point).collect::<Vec<_>>(), anchor);
    let lighting = Lighting::estimate([].iter(), 0.0, 0.0, true);
    let score = Score { confidence: if anchor == FIRST { 0.95 } else { 0.9 }, hue: 1.0, lighting };
    let fit = Fit { pose: Pose::new(anchor, 0.0, 1.0), score, residual: 0.0, level: 0, outline };
    Hypothesis { target: 0, template, fit }
}

/// Sixteen edge points on a circle around the first hypothesis, each moved and turned by so much.
fn ring(change: impl Fn(usize) -> [f32; 3]) -> Vec<[f32; 3]> {
    let point = |index| {
        let (facing, [outwards, sideways, turn]) = (0.39 * index as f32, change(index));
        let ((sin, cos), radius) = (facing.sin_cos(), 58.0 + outwards);
        let [x, y] = [radius * cos - sideways * sin, radius * sin + sideways * cos];
        [FIRST[0] + x, FIRST[1] + y, facing + turn]
    };
    (0..16).map(point).collect()
}

/// Whether a weaker hypothesis, so far off in some direction, is grouped under the first.
fn is_duplicate(distance: f32, direction: f32, edges: &[[f32; 3]]) -> bool {
    let template = super::badge();
    let anchor = [FIRST[0] + distance * direction.cos(), FIRST[1] + distance * direction.sin()];
    let first = hypothesis(&template, FIRST, &ring(|_| [0.0; 3]));
    let objects = group_by_object(vec![hypothesis(&template, anchor, edges), first]);
    assert_eq!(objects[0][0].fit.pose.anchor, FIRST);
    objects.len() == 1
}

#[test]
fn hypotheses_that_cover_the_same_area_are_one_object() {
    // Two such discs have an IoU of 0.7 when they are 17 pixels apart.
    for direction in [0.0, 1.0, 2.5, 4.4] {
        let own_edges = ring(|_| [-20.0, 0.0, 0.0]);
        let grouped = [2.0, 15.0, 19.0, 200.0].map(|far| is_duplicate(far, direction, &own_edges));
        assert_eq!(grouped, [true, true, false, false]);
    }
}

#[test]
fn so_are_those_that_rest_on_the_same_edges_but_not_those_that_touch_or_cross() {
    let grouped = |change: &dyn Fn(usize) -> [f32; 3]| is_duplicate(50.0, 1.0, &ring(change));
    // Samples are 2 pixels apart. The points may lie a little along an edge, but not beside it.
    assert!(grouped(&|_| [1.2, 6.0, 0.0]) && grouped(&|_| [-1.2, -6.0, 0.0]));
    assert!(grouped(&|_| [0.0, 0.0, 0.3]) && grouped(&|_| [0.0, 0.0, 3.0]));
    for other in [[2.2, 0.0, 0.0], [-2.2, 0.0, 0.0], [0.0, 10.0, 0.0], [0.0, 0.0, 0.8]] {
        assert!(!grouped(&|_| other), "{other:?}");
    }
    let sharing = |count| grouped(&|index| [if index < count { 0.0 } else { -20.0 }, 0.0, 0.0]);
    assert!(!sharing(5) && sharing(10));
}
