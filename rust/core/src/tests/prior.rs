use serde_json::{Value, json};

use crate::model::record::Record;
use crate::tests::assert_near;
use crate::tests::naive::Image;
use crate::tests::records::{SAVED, record};
use crate::{ContextPrior, Rect};

const WINDOWS: usize = 8000;
/// Whether the blue of a patch's own cell is above mid-grey.
const IS_BRIGHT: [u8; 10] = [0, 1, 1, 2, 2, 0, 0, 0, 0, 0];

/// A mean, and the same variance for all four values.
fn leaf(mean: [f32; 4], variance: f32) -> Vec<f32> {
    mean.into_iter().chain((0..16).map(|at| if at % 5 == 0 { variance } else { 0.0 })).collect()
}

/// A tree with one leaf for the dark left half of the scene, and one for the bright right half.
fn tree(dark: Vec<f32>, bright: Vec<f32>) -> Record {
    record(json!({}))
        .with_array("features", &[3, 10], [IS_BRIGHT, [0; 10], [0; 10]].concat())
        .with_array("thresholds", &[3], vec![0f32; 3])
        .with_array("links", &[3], vec![1, -1, -2])
        .with_array("leaves", &[2, 20], [dark, bright].concat())
}

fn constant(leaf: Vec<f32>) -> Record {
    tree(leaf.clone(), leaf)
}

/// The paper's sampling, but for these changes.
fn prior(
    regression: Vec<Record>,
    ranking: Vec<Record>,
    changes: Value,
) -> crate::Result<ContextPrior> {
    let sampling = record(json!({
        "windows_per_patch": 20, "pooling": 2, "weighted": false, "moves": 0, "local": true,
        "log_sizes": false, "ranking_trees": 9, "ranked_patches": 2000, "rank_exponent": 1,
    }));
    let layout =
        json!({"cell_pixels": 8, "patch_cells": 2, "channel_set": "colour", "position": false});
    let fields = json!({"class_names": ["thing"], "layout": layout, "sampling": sampling.with(changes).fields});
    ContextPrior::from_record(
        record(fields).with_parts("regression", regression).with_parts("ranking", ranking),
    )
}

fn scene() -> Image {
    Image::from_fn([400, 320, 3], |x, _, _| if x < 200 { 20 } else { 220 })
}

/// Each window's centre, width and height.
fn propose(regression: Vec<Record>, ranking: Vec<Record>, changes: Value) -> Vec<[f32; 4]> {
    let windows =
        prior(regression, ranking, changes).unwrap().propose(&scene().view(), WINDOWS, 0).unwrap();
    assert_eq!(windows.len(), WINDOWS);
    let values =
        |rect: &Rect| [rect.centre()[0], rect.centre()[1], rect.sides()[0], rect.sides()[1]];
    windows.iter().map(values).collect()
}

fn mean(windows: &[[f32; 4]], value: impl Fn(&[f32; 4]) -> f32) -> f32 {
    windows.iter().map(|window| f64::from(value(window))).sum::<f64>() as f32 / windows.len() as f32
}

fn share_on_the_right(windows: &[[f32; 4]]) -> f32 {
    mean(windows, |window| f32::from(window[0] > 200.0))
}

#[test]
fn trees_are_pooled_as_the_mean_of_their_means_and_their_covariances_over_l_squared() {
    let mut correlated = leaf([100.0, 120.0, 40.0, 80.0], 60.0);
    (correlated[4 + 2], correlated[4 + 8]) = (40.0, 40.0);
    let trees =
        || vec![constant(correlated.clone()), constant(leaf([200.0, 160.0, 60.0, 100.0], 20.0))];
    for (pooling, divisor) in [(2, 4.0), (1, 2.0)] {
        let windows = propose(trees(), vec![], json!({"local": false, "pooling": pooling}));
        let means = [0, 1, 2, 3].map(|axis| mean(&windows, |window| window[axis]));
        assert_near(&means, &[150.0, 140.0, 50.0, 90.0], 0.3);
        let covariances = [[0, 0], [3, 3], [0, 2], [0, 1]]
            .map(|[a, b]| divisor * mean(&windows, |w| (w[a] - means[a]) * (w[b] - means[b])));
        assert_near(&covariances, &[80.0, 80.0, 40.0, 0.0], 6.0);
    }
}

#[test]
fn patches_are_spread_evenly_and_each_gives_twenty_windows_from_its_own_leaf() {
    let trees = vec![tree(leaf([3.0, -1.0, 10.0, 10.0], 0.0), leaf([-2.0, 2.0, 30.0, 30.0], 0.0))];
    let windows = propose(trees, vec![], json!({}));
    assert_near(&[share_on_the_right(&windows), mean(&windows, |w| w[1] / 320.0)], &[0.5; 2], 0.02);
    for &[x, y, width, _] in &windows {
        // The middle of a cell is at 4, 4 within it.
        let expected = if x < 200.0 { [7.0, 3.0, 10.0] } else { [2.0, 6.0, 30.0] };
        assert_near(&[x % 8.0, y % 8.0, width], &expected, 0.01);
    }
    let places = windows.chunk_by(|a, b| (a[0] - b[0]).hypot(a[1] - b[1]) < 0.1).count();
    assert_eq!(places, WINDOWS / 20);
}

#[test]
fn sizes_may_be_logarithms() {
    let trees = vec![constant(leaf([0.0, 0.0, 20f32.ln(), 50f32.ln()], 0.04))];
    let windows = propose(trees, vec![], json!({"log_sizes": true}));
    let logs =
        [mean(&windows, |w| (w[2] / 20.0).ln()), mean(&windows, |w| (w[3] / 50.0).ln().powi(2))];
    assert_near(&logs, &[0.0, 0.04], 0.005);
}

#[test]
fn weighting_shares_windows_by_one_over_the_log_determinant() {
    // The log determinants are 2 on the left, and 6 or under the floor of 1 on the right.
    for (right, weighted, share) in [(1.5f32, true, 0.25), (-3.0, true, 0.667), (1.5, false, 0.5)] {
        let [left, right] = [0.5, right].map(|log| leaf([0.0, 0.0, 40.0, 40.0], log.exp()));
        let windows = propose(vec![tree(left, right)], vec![], json!({"weighted": weighted}));
        assert_near(&[share_on_the_right(&windows)], &[share], 0.02);
    }
}

#[test]
fn ranking_favours_the_patches_that_are_likely_to_be_on_an_object() {
    let cases =
        [(json!({}), 0.75), (json!({"rank_exponent": 2}), 0.9), (json!({"ranking_trees": 0}), 0.5)];
    for (changes, share) in cases {
        let chances = |dark, bright| tree(leaf([dark; 4], 0.0), leaf([bright; 4], 0.0));
        let ranking = vec![chances(0.09, 0.89), chances(0.29, 0.29)];
        let windows = propose(vec![constant(leaf([0.0, 0.0, 9.0, 9.0], 0.0))], ranking, changes);
        assert_near(&[share_on_the_right(&windows)], &[share], 0.02);
    }
}

#[test]
fn a_patch_that_moves_asks_again_where_it_pointed() {
    // Dark patches point into the bright half, whose own patches know the true size.
    for (moves, width) in [(0, 20.0), (1, 30.0)] {
        let trees =
            vec![tree(leaf([200.0, 0.0, 10.0, 10.0], 0.0), leaf([0.0, 0.0, 30.0, 30.0], 0.0))];
        assert_near(
            &[mean(&propose(trees, vec![], json!({"moves": moves})), |w| w[2])],
            &[width],
            0.5,
        );
    }
}

#[test]
fn a_tree_that_a_patch_could_leave_or_never_finish_is_refused() {
    let sound = constant(leaf([0.0; 4], 1.0));
    let works = |tree: Record| prior(vec![tree], vec![], json!({})).is_ok();
    assert!(works(sound.clone()) && prior(vec![], vec![], json!({})).is_err());
    for links in [[0, -1, -2], [2, -1, -2], [1, -1, -3]] {
        assert!(!works(sound.clone().with_array("links", &[3], links.to_vec())), "{links:?}");
    }
    for rectangle in [[3u8, 0, 0, 1, 1], [0, 0, 0, 3, 1], [0, 2, 0, 1, 1], [0, 0, 2, 1, 1]] {
        assert!(!works(sound.clone().with_array("features", &[3, 10], rectangle.repeat(6))));
    }
}

#[test]
fn the_released_prior_repeats_its_windows_for_a_seed_after_it_is_saved_again() {
    let prior = ContextPrior::load(format!("{SAVED}/prior-1.dotboost")).unwrap();
    let (again, image) = (ContextPrior::from_bytes(&prior.to_bytes().unwrap()).unwrap(), scene());
    let windows = |prior: &ContextPrior, seed| prior.propose(&image.view(), 99, seed).unwrap();
    assert_eq!(windows(&prior, 1), windows(&again, 1));
    assert_ne!(windows(&prior, 1), windows(&prior, 2));
    assert!(prior.propose(&image.view(), 5_000_001, 0).is_err());
}
