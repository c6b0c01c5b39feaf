use std::collections::BTreeSet;

use fastrand::Rng;
use serde_json::json;

use crate::dot::cascade::Cascade;
use crate::dot::search::{CoderSettings, Hit, Layers, Search, SearchSpace};
use crate::dot::window::Window;
use crate::geometry::Rect;
use crate::runtime::Workspace;
use crate::tests::assert_near;
use crate::tests::naive::{self, Image};
use crate::tests::records::cascade;

fn search(layers_per_octave: usize, strides_per_layer: usize) -> crate::Result<Search> {
    let (cell_pixels, gradient_threshold, local_contrast) = (2, 10, 0.0);
    Search::new(CoderSettings {
        cell_pixels,
        gradient_threshold,
        local_contrast,
        layers_per_octave,
        strides_per_layer,
    })
}

/// Accepts every window, with a score of 8. The box is two cells less than the window each way.
fn accepting([columns, rows]: [usize; 2], row_step: usize) -> Cascade {
    let mut template = vec![0; columns * rows];
    template[0] = 255;
    Cascade::from_record(&cascade(template, columns, 1).with(json!({"row_step": row_step})))
        .unwrap()
}

fn hits(
    search: &Search,
    cascades: &[Cascade],
    size: [usize; 2],
    space: SearchSpace,
) -> (Vec<Hit>, Layers) {
    let (workspace, mut layers, mut rng) =
        (Workspace::default(), Layers::default(), Rng::with_seed(0));
    let bytes = (0..size[0] * size[1]).map(|_| rng.u8(..)).collect();
    let pyramid =
        Image { width: size[0], height: size[1], channels: 1, bytes }.pyramid(workspace.level);
    (search.run(&workspace, cascades, &pyramid, space, &mut layers).unwrap(), layers)
}

/// The distinct values of some measure of the boxes, to a hundredth, in order.
fn distinct(hits: &[Hit], measure: impl Fn(&Rect) -> f32) -> Vec<f32> {
    let values: BTreeSet<_> =
        hits.iter().map(|hit| (100.0 * measure(&hit.rect)).round() as i32).collect();
    let mut values: Vec<f32> = values.into_iter().map(|value| value as f32 / 100.0).collect();
    values.dedup_by(|a, b| *a - *b < 0.015);
    values
}

#[test]
fn sizes_rise_evenly_from_the_least_to_the_first_at_or_above_the_greatest() {
    for (layers, strides) in [(1, 3), (3, 1), (2, 2)] {
        let (search, per_octave) = (search(layers, strides).unwrap(), layers * strides);
        let series = |count| {
            (0..count).map(|at| 24.0 * (at as f32 / per_octave as f32).exp2()).collect::<Vec<_>>()
        };
        let sizes = |greatest| {
            distinct(
                &hits(&search, &[accepting([11, 6], 1)], [130, 100], [24.0, greatest].into()).0,
                Rect::size,
            )
        };
        assert_near(&sizes(24.0), &series(1), 0.02);
        assert_near(&sizes(48.0), &series(per_octave + 1), 0.02);
        assert_near(&sizes(49.0), &series(per_octave + 2), 0.02);
        // A box is 1.5 times its size in width, and may be 1.5 times the image's.
        let fitting = series(20).into_iter().filter(|size| *size <= 130.0);
        assert_near(&sizes(f32::INFINITY), &fitting.collect::<Vec<_>>(), 0.02);
    }
    assert_near(&search(1, 3).unwrap().strides, &[1.587, 2.0, 2.52], 1e-3);
    assert!(search(0, 1).is_err() && search(1, 9).is_err());
}

#[test]
fn every_place_is_scanned_once_to_a_quarter_beyond_the_edge() {
    // The cells are 3 pixels, and the image is tall enough for several bands.
    let (search, size) = (search(1, 1).unwrap(), [600, 1200]);
    let (hits, _) = hits(&search, &[accepting([18, 6], 3)], size, [24.0; 2].into());
    assert_near(&hits[0].rect.sides(), &[48.0, 12.0], 1e-3);
    let [lefts, tops] = [0, 1].map(|side| distinct(&hits, |rect| rect.0[side]));
    assert_eq!(lefts, (-12..=564).step_by(3).map(|x| x as f32).collect::<Vec<_>>());
    assert_eq!(tops, (-3..=1191).step_by(9).map(|y| y as f32).collect::<Vec<_>>());
    assert_eq!(hits.len(), lefts.len() * tops.len());
}

#[test]
fn a_narrow_window_stays_mostly_inside_though_a_wide_one_sets_the_padding() {
    let cascades = [accepting([18, 6], 1), accepting([6, 18], 1)];
    let (mut hits, _) = hits(&search(1, 1).unwrap(), &cascades, [90, 90], [24.0; 2].into());
    hits.retain(|hit| hit.cascade == 1);
    let lefts = distinct(&hits, |rect| rect.0[0]);
    assert_eq!([lefts[0], lefts[lefts.len() - 1]], [-3.0, 81.0]);
}

#[test]
fn a_hits_score_is_its_size_bonus_and_its_own_cells_votes() {
    let template = naive::template(&mut Rng::with_seed(1), 48, 0.7);
    let bonus = json!({"size_bonus": {"from_size": 12, "per_octave": 7}});
    let cascades = [Cascade::from_record(&cascade(template.clone(), 8, 8).with(bonus)).unwrap()];
    let (hits, layers) = hits(&search(1, 3).unwrap(), &cascades, [500, 400], [13.0, 40.0].into());
    assert!(hits.len() > 1000);
    for hit in hits.iter().step_by(7) {
        let similarity = naive::similarity(&template, &layers.sample(&cascades, hit));
        let bonus = (7.0 * (hit.rect.size() / 12.0).log2()) as i16;
        assert_eq!(hit.score, bonus + 8 * i16::from(similarity.saturating_sub(7)));
        assert_eq!(hit.log_odds(), f32::from(hit.score) / 32.0);
    }
}

#[test]
fn proposals_limit_each_size_to_where_most_of_its_windows_lie() {
    let mut windows = vec![Rect([99.0, 60.0, 123.0, 84.0]); 99];
    windows[0] = Rect([120.0, 90.0, 144.0, 114.0]);
    windows[1] = windows[0];
    // One stray window in fifty is left out.
    windows[2] = Rect([0.0, 0.0, 24.0, 24.0]);
    windows[3] = Rect([170.0, 170.0, 194.0, 194.0]);
    let space = SearchSpace { sizes: [12.0, 200.0], proposals: Some(&windows) };
    let (mut hits, _) = hits(&search(2, 2).unwrap(), &[accepting([10, 10], 1)], [200, 200], space);
    // The layers whose sizes come within one step of 24.
    let sizes = distinct(&hits, Rect::size);
    assert!(sizes[0] > 16.0 && sizes[sizes.len() - 1] < 29.0, "{sizes:?}");
    hits.retain(|hit| (hit.rect.size() - 24.0).abs() < 0.1);
    let [lefts, bottoms] = [0, 3].map(|side| distinct(&hits, |rect| rect.0[side]));
    assert_near(&[lefts[0], bottoms[bottoms.len() - 1]], &[99.0 - 6.0, 114.0 + 6.0], 4.0);
}

#[test]
fn a_window_needs_room_within_its_margin() {
    let sides = [[3, 3], [2, 3], [3, 2], [1024, 3], [3, 1025]];
    let possible = sides.map(|[columns, rows]| Window::new(columns, rows, 1).is_ok());
    assert_eq!(possible, [true, false, false, true, false]);
}
