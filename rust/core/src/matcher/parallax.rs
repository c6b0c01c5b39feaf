//! A crop of a raised part also shows the surface under it, and parallax moves the two apart.

use crate::matcher::edges::Probe;
use crate::matcher::least_squares::improve;
use crate::matcher::limits::Limits;
use crate::matcher::pose::{Pose, PoseRange, length};
use crate::matcher::scene::Scene;
use crate::matcher::template::Template;
use crate::matcher::verify::{FIRST_GROUPS, Fit, Fitter, ROUGH_MARGIN, TOLERANCE, WIDE_TOLERANCE};

/// The middle lies elsewhere if it shows under the first share of its edges at the pose of the
/// whole, and over the second at a pose of its own.
const MIDDLE_SHARES: [f32; 2] = [0.6, 0.85];
/// It is looked for from these places, in samples, since it is found only from within about two.
const NUDGES: [[f32; 2]; 5] = [[0.0, 0.0], [2.0, 0.0], [-2.0, 0.0], [0.0, 2.0], [0.0, -2.0]];

/// The pose of the picture's middle, if that is plainly elsewhere than the rest of it.
///
/// With the middle out of place its marks say nothing, so the rest may have settled at any of the
/// poses that look alike.
pub fn of_middle(scene: &Scene, template: &Template, limits: &Limits, fit: &Fit) -> Option<Pose> {
    let (coarsest, finest) = template.middle.first().zip(template.middle.last())?;
    let fitter = Fitter::new(scene, template, limits.reported, fit.pose);
    let share = |level, pose| fitter.probe(level, usize::MAX, pose, Probe::Narrow).share(TOLERANCE);
    if share(finest, fit.pose) > MIDDLE_SHARES[0] {
        return None;
    }
    let follow = |start: Pose, nudge: [f32; 2]| {
        let mut pose = shifted(start, nudge.map(|samples| samples * coarsest.pixel));
        let near = fitter.probe(coarsest, FIRST_GROUPS, pose, Probe::Wide).share(WIDE_TOLERANCE);
        if near < MIDDLE_SHARES[0] {
            return None;
        }
        let fixed = PoseRange::flat([start.angle; 2], [start.scale; 2]);
        for level in &template.middle {
            // Each with the samples at which an edge's weight falls away.
            for (probe, spread) in [(Probe::Wide, 2.0), (Probe::Wide, 2.0), (Probe::Narrow, 1.0)] {
                let outline = fitter.probe(level, usize::MAX, pose, probe);
                pose = improve(scene.level, pose, &outline, spread * outline.spacing, fixed);
            }
        }
        let whole = &template.levels[fit.level];
        let holds = share(finest, pose) >= MIDDLE_SHARES[1]
            && share(whole, start) >= share(whole, fit.pose) - ROUGH_MARGIN;
        holds.then_some(pose)
    };
    // Repeats are known only as far as the picture overlaps itself well, and a fit may be further.
    let repeats = &template.symmetry.repeats;
    let longest = repeats.iter().fold([0.0; 2], |a, b| if length(*b) > length(a) { *b } else { a });
    let hops = &[0.0, 1.0, -1.0][..if repeats.is_empty() { 1 } else { 3 }];
    let shifts = hops.iter().flat_map(|hop| {
        let own = [[0.0; 2]].iter().chain(repeats);
        own.map(move |shift| [0, 1].map(|axis| shift[axis] + hop * longest[axis]))
    });
    let turns = limits.few_turns(&template.symmetry, fit.pose);
    let starts = shifts.flat_map(|shift| turns.iter().map(move |pose| shifted(*pose, shift)));
    NUDGES.iter().find_map(|nudge| starts.clone().find_map(|start| follow(start, *nudge)))
}

fn shifted(pose: Pose, by: [f32; 2]) -> Pose {
    Pose { anchor: pose.homography().apply(by), ..pose }
}
