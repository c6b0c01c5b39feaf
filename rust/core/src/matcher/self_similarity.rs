//! Measuring a template's [`Symmetry`](super::symmetry::Symmetry), by matching it with its own picture.

use std::f32::consts::{PI, TAU};

use serde_json::json;

use crate::error::{Error, Result};
use crate::matcher::edges::Probe;
use crate::matcher::pose::{Homography, Pose, PoseRange, distance};
use crate::matcher::rivals::{between_pictures, differences};
use crate::matcher::scene::Scene;
use crate::matcher::symmetry::{MAX_FOLDS, MAX_MARKS, MAX_REPEATS};
use crate::matcher::template::Template;
use crate::matcher::verify::{Fitter, TOLERANCE};
use crate::model::record::{Array, Record};
use crate::runtime::{Workspace, sort_ascending, sort_descending};

/// A turned outline is the same if this share of it lies on edges again. Views are then made for
/// one period only.
const SAME_OUTLINE: f32 = 0.96;
/// And it is much alike, so that a search may settle on it by mistake, above this share.
const ALIKE_OUTLINE: f32 = 0.75;
/// This share of its detail must then stay in the picture, since no mark can lie in the rest.
const DETAIL_KEPT: f32 = 0.9;
/// A shifted outline repeats if what stays in the picture is alike, and that is this share of it.
/// Shifts are tried this many pixels of the scored level apart, up to this share of the picture.
const MIN_REPEATED: f32 = 0.55;
const TRIAL_PITCH: f32 = 3.0;
const MAX_SHIFT: f32 = 0.4;
/// Shifts that end within this many of those pixels are one.
const SAME_SHIFT: f32 = 2.0;
/// Half turns are tried this many pixels of the coarsest level apart.
const HALF_TURN_PITCH: f32 = 2.0;
/// The centre is looked for from turns of these fractions of a circle.
const TRIAL_FOLDS: [f32; 9] = [2.0, 2.2, 2.5, 2.7, 3.0, 3.5, 4.0, 5.0, 7.0];
/// Turns, in radians, that only a round part survives: no fold has all of them.
const ODD_TURNS: [f32; 5] = [0.4, 0.73, 1.0, 1.71, 2.3];
/// A fold must hold at these multiples of its turn, since one slight turn moves little.
const MULTIPLES: [usize; 9] = [1, 2, 3, 5, 8, 13, 21, 34, 55];
/// The finest pitch of teeth that shows at a pyramid level, in its pixels.
const MIN_PITCH: f32 = 3.0;
/// How far a round part's marks move from one trial pose to the next, in pixels.
const ROUND_STEP: f32 = 1.5;
/// Marks are added, this many at a time, for each turn that changes those so far by less than this.
const NEW_MARKS: usize = 32;
const ENOUGH_CHANGE: f32 = 1.0;
/// Marks that no pose changes by this much, which is half of one patch, are noise or aliases.
const MIN_CHANGE: f32 = 0.5;
/// The most turns under which the whole picture is searched for marks.
const MAX_SEARCHES: usize = 6;

/// The `symmetry` part of a template's record, from the rest of it.
pub fn measure(record: Record) -> Result<Record> {
    let workspace = &Workspace::default();
    let template = &Template::from_record(workspace, record)?;
    let picture = template.picture.as_ref().ok_or_else(|| Error::invalid("no picture"))?;
    let pyramid = picture.pyramid(workspace)?;
    let scene = picture.as_scene(workspace.level, Some(&pyramid));
    let home = Pose::new(template.anchor, 0.0, 1.0);
    let range = PoseRange::flat([-TAU, TAU], [1.0; 2]);
    let fitter = Fitter::new(&scene, template, range, home);
    let centre = centre(&fitter, home, HALF_TURN_PITCH * template.levels[0].pixel);

    let level = &template.levels[template.scored_level];
    let share = |pose| fitter.probe(level, usize::MAX, pose, Probe::Narrow).share(TOLERANCE);
    let unturned = share(home);
    // `None` for a round part.
    let folds = |least: f32, kept: f32| {
        let holds = |turn: f32| {
            let map = Homography::rotation(centre, turn);
            let inside = picture.details.iter().filter(|at| picture.contains(map.apply(**at)));
            share(home.turned(centre, turn)) >= least * unturned
                && inside.count() as f32 >= kept * picture.details.len() as f32
        };
        let most = (TAU * template.radius / level.pixel / MIN_PITCH) as usize;
        let fold_holds = |folds: &usize| {
            let multiples = MULTIPLES.iter().filter(|multiple| *multiple < folds);
            multiples.rev().all(|multiple| holds(TAU * *multiple as f32 / *folds as f32))
        };
        let is_round = ODD_TURNS.into_iter().all(holds);
        (!is_round).then(|| (2..=most.min(MAX_FOLDS)).rev().find(fold_holds).unwrap_or(1))
    };
    let (same, alike) = (folds(SAME_OUTLINE, 0.0), folds(ALIKE_OUTLINE, DETAIL_KEPT));
    let alike = alike.zip(same).map(|(alike, same)| if alike % same == 0 { alike } else { same });
    let steps = ((TAU * template.radius / ROUND_STEP) as usize).clamp(1, MAX_FOLDS);
    let count = alike.unwrap_or(steps);
    let repeats = repeats(&scene, template, home);
    let (marks, mut changes) =
        marks(&scene, template, &alike_poses(template, centre, count, &repeats));
    let repeat_change = changes.get(count).copied().unwrap_or(0.0);
    changes.truncate(count);

    // Poses that no mark tells apart are the same, even if noise makes their outlines differ.
    let distinct = if marks.is_empty() { alike } else { same };
    let mut record = Record::new(json!({
        "centre": centre,
        "period": distinct.map_or(0.0, |folds| std::f64::consts::TAU / folds as f64),
        "folds": count,
        "is_round": alike.is_none(),
        "repeat_change": repeat_change,
    }))?;
    record.arrays.insert("changes".into(), Array::new(&[count], changes));
    for (name, points) in [("marks", marks), ("repeats", repeats)] {
        record.arrays.insert(name.into(), Array::new(&[points.len(), 2], points.concat()));
    }
    Ok(record)
}

/// The shifts that best lay the outline on its own picture again, in opposite pairs.
fn repeats(scene: &Scene, template: &Template, home: Pose) -> Vec<[f32; 2]> {
    let fitter = Fitter::new(scene, template, PoseRange::flat([0.0; 2], [1.0; 2]), home);
    let [pitch, near] =
        [TRIAL_PITCH, SAME_SHIFT].map(|by| by * template.levels[template.scored_level].pixel);
    let [columns, rows] = template.size.map(|side| (MAX_SHIFT * side / pitch) as i32 + 1);
    let starts = (0..=rows).flat_map(|row| (-columns..=columns).map(move |column| [column, row]));
    let aligned = starts.filter_map(|start| {
        let anchor = [0, 1].map(|axis| home.anchor[axis] + start[axis] as f32 * pitch);
        let overlap: f32 = (0..2)
            .map(|axis| 1.0 - start[axis].abs() as f32 * pitch / template.size[axis])
            .product();
        let least = (ALIKE_OUTLINE * overlap).max(MIN_REPEATED);
        let near = fitter.approach(template.scored_level, Pose { anchor, ..home }, least)?;
        fitter.align(near, least).filter(|one| one.share >= least)
    });
    let mut aligned: Vec<_> = aligned.collect();
    sort_descending(&mut aligned, |one| one.share);
    let mut repeats = Vec::new();
    for one in aligned {
        let shift = [0, 1].map(|axis| one.pose.anchor[axis] - home.anchor[axis]);
        let is_new = repeats.iter().chain(&[[0.0; 2]]).all(|other| distance(*other, shift) > near);
        if is_new && repeats.len() < MAX_REPEATS {
            repeats.extend([shift, shift.map(|by| -by)]);
        }
    }
    repeats
}

/// The point that stays in place when the template is fitted to its picture at another angle.
fn centre(fitter: &Fitter, home: Pose, pitch: f32) -> [f32; 2] {
    let turns = TRIAL_FOLDS.iter().map(|folds| Pose { angle: TAU / folds, ..home });
    // A crop is seldom centred on its object, and a half turn doubles the offset.
    let shifts =
        (-2..=2).flat_map(|y| (-2..=2).map(move |x| [x, y].map(|steps| steps as f32 * pitch)));
    let half_turns = shifts.map(|shift| Pose::new(home.homography().apply(shift), PI, 1.0));
    let aligned = turns
        .chain(half_turns)
        .filter_map(|pose| fitter.align(fitter.approach(0, pose, MIN_REPEATED)?, MIN_REPEATED));
    let fits = aligned.filter_map(|aligned| fitter.accept(aligned, 0.0));
    let turned = fits.filter(|fit| fit.pose.angle.abs() > PI / 8.0);
    let best =
        turned.max_by(|a, b| a.outline.share(TOLERANCE).total_cmp(&b.outline.share(TOLERANCE)));
    let Some(mut fit) = best else { return [0.0; 2] };
    fitter.descend(&mut fit);
    let [x, y] = [0, 1].map(|axis| (fit.pose.anchor[axis] - home.anchor[axis]) / 2.0);
    let cotangent = 1.0 / (fit.pose.angle / 2.0).tan();
    [x + cotangent * y, y - cotangent * x]
}

/// The map to each turned pose and to the first repeat, and whether marks must tell it from none.
fn alike_poses(
    template: &Template,
    centre: [f32; 2],
    folds: usize,
    repeats: &[[f32; 2]],
) -> Vec<(Homography, bool)> {
    let turns = (0..folds).map(|fold| {
        // A step or two of a round part moves its marks too little to change them.
        let is_far =
            TAU * fold.min(folds - fold) as f32 / folds as f32 * template.radius > 2.0 * ROUND_STEP;
        (Homography::rotation(centre, TAU * fold as f32 / folds as f32), is_far)
    });
    turns.chain(repeats.first().map(|shift| (Homography::translation(*shift), true))).collect()
}

/// Places that tell those poses from the template's own, and how much each pose changes them.
fn marks(
    scene: &Scene,
    template: &Template,
    poses: &[(Homography, bool)],
) -> (Vec<[f32; 2]>, Vec<f32>) {
    let (mut marks, mut changes) = (Vec::new(), vec![0.0; poses.len()]);
    let Some(picture) = &template.picture else { return (marks, changes) };
    let channels = template.channels(scene);
    // The last first, since it may be the repeat. The golden ratio spreads the rest over the circle.
    let mut order: Vec<usize> = (0..poses.len()).filter(|at| poses[*at].1).collect();
    sort_ascending(&mut order, |at| {
        ((poses.len() - 1 - at) as u32).wrapping_mul(0x9E37_79B9).into()
    });
    let mut searches = 0;
    for at in order {
        if changes[at] >= ENOUGH_CHANGE || searches == MAX_SEARCHES {
            continue;
        }
        searches += 1;
        let places = differences(scene.level, template, template, &poses[at].0, channels);
        let fresh = places.into_iter().flatten().map(|(at, _)| at).filter(|at| !marks.contains(at));
        let fresh: Vec<_> = fresh.take(NEW_MARKS.min(MAX_MARKS - marks.len())).collect();
        if fresh.is_empty() {
            continue;
        }
        marks.extend(fresh);
        let patches = picture.cut(scene.level, None, 1.0, &marks);
        let compare = |map| {
            patches.compare(
                scene,
                &Homography::translation(template.anchor).after(map),
                1.0,
                channels,
            )
        };
        let lighting = between_pictures(&compare(Homography::IDENTITY), scene, template);
        for ((map, _), change) in poses.iter().zip(&mut changes) {
            *change = compare(*map).iter().map(|pair| 1.0 - lighting.similarity(pair)).sum();
        }
    }
    if changes.iter().all(|change| *change < MIN_CHANGE) {
        marks.clear();
    }
    (marks, changes)
}
