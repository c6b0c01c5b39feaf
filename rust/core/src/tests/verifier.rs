use proptest::prelude::*;
use serde_json::{Value, json};

use crate::detector::candidate::Candidate;
use crate::detector::verifier::{Head, Verifier};
use crate::geometry::{Rect, TurnedRect};
use crate::runtime::Workspace;
use crate::tests::naive::Image;
use crate::tests::records::{constant_network, overlap, record, stage};
use crate::tests::turned::turned_rects;
use crate::tests::{assert_near, seeded};

const UPRIGHT: Head = Head { classes: 1, oriented: false };
const TURNED: Head = Head { classes: 1, oriented: true };

fn verifier(head: Head, outputs: &[f32], stages: Value) -> crate::Result<Verifier> {
    let record =
        record(json!({"stages": stages})).with_parts("networks", [constant_network(outputs)]);
    Verifier::from_record(&record, head)
}

/// One stage, in an image of 200 x 100 pixels.
fn verified(head: Head, outputs: &[f32], changes: Value, all: Vec<Candidate>) -> Vec<Candidate> {
    let workspace = Workspace::default();
    let pyramid = Image::from_fn([200, 100, 1], |_, _, _| 0).pyramid(workspace.level);
    verifier(head, outputs, json!([stage(changes)])).unwrap().run(&workspace, &pyramid, all)
}

fn candidate(sides: [f32; 4], score: f32, class_logits: &[f32]) -> Candidate {
    Candidate { region: Rect(sides).into(), score, class_logits: class_logits.into() }
}

fn scores(candidates: &[Candidate]) -> Vec<f32> {
    candidates.iter().map(|one| one.score).collect()
}

#[test]
fn a_stage_blends_scores_and_classes_and_moves_the_box() {
    let (head, outputs) =
        (Head { classes: 2, oriented: false }, [3.0, 1.0, -2.0, 99.0, 0.5, 1.0, 2.0]);
    let before = || vec![candidate([40.0, 20.0, 80.0, 36.0], 4.0, &[8.0, -4.0])];
    let after = &verified(head, &outputs, json!({"previous_weight": 0.25}), before())[0];
    assert_near(&[after.score], &[4.0], 0.01);
    assert_near(&after.class_logits, &[3.0, 1.0], 0.01);
    // An offset is in eighths of a side, up to 0.45 of one.
    assert_near(&after.region.rect.0, &[45.0, 16.0, 98.0, 37.0], 0.05);
    let (class, chance) = after.best_class();
    assert_near(&[class as f32, chance], &[0.0, 1.0 / (1.0 + (-2f32).exp())], 0.01);

    let shares = json!({"offset_weight": 0.5});
    let after = &verified(UPRIGHT, &outputs, shares, before())[0];
    assert_near(&[after.score], &[7.0], 0.01);
    assert_near(&after.region.rect.0, &[42.5, 18.0, 98.0, 36.5], 0.05);
    assert_eq!((after.best_class(), after.class_logits.len()), ((0, 1.0), 0));

    // In a mirror, the left side's offset moves the right side, and the other way.
    let after = &verified(UPRIGHT, &outputs, json!({"mirrored": true}), before())[0];
    assert_near(&after.region.rect.0, &[22.0, 16.0, 75.0, 37.0], 0.05);
}

#[test]
fn only_upright_boxes_are_clipped_and_only_turned_ones_turn() {
    let mut outputs = [0.0; 16];
    outputs[15] = 2.0;
    let (cut, outside) = ([-10.0, 80.0, 30.0, 120.0], [300.0, 0.0, 340.0, 40.0]);
    for (head, sides, angle) in [(UPRIGHT, [0.0, 80.0, 30.0, 100.0], 0.0), (TURNED, cut, 0.25)] {
        let before = vec![candidate(cut, 0.0, &[]), candidate(outside, 0.0, &[])];
        let after = verified(head, &outputs, json!({}), before);
        assert_eq!(after.len(), 1);
        assert_near(&after[0].region.rect.0, &sides, 0.01);
        assert_near(&[after[0].region.angle], &[angle], 0.01);
    }
}

#[test]
fn weak_candidates_are_dropped_but_for_the_best_few() {
    let row =
        || [1.0, 4.0, 2.0, 3.0].map(|x| candidate([20.0 * x, 0.0, 20.0 * x + 9.0, 9.0], x, &[]));
    let kept = |changes| scores(&verified(UPRIGHT, &[], changes, row().into()));
    assert_eq!(kept(json!({"min_score": 2, "min_kept": 1})), [4.0, 3.0, 2.0]);
    assert_eq!(kept(json!({"min_score": 9, "min_kept": 2})), [4.0, 3.0]);
}

#[test]
fn an_image_larger_than_the_typical_one_keeps_more_of_the_best() {
    let (workspace, stage) = (Workspace::default(), stage(json!({"min_score": 9, "min_kept": 2})));
    let pyramid = Image::from_fn([200, 100, 1], |_, _, _| 0).pyramid(workspace.level);
    for (typical_area, kept) in [(40_000, 2), (8000, 5), (0, 2)] {
        let record = record(json!({"stages": [stage], "typical_area": typical_area}))
            .with_parts("networks", [constant_network(&[])]);
        let row =
            (0..9).map(|at| candidate([20 * at, 0, 20 * at + 9, 9].map(|x| x as f32), 0.0, &[]));
        let verifier = Verifier::from_record(&record, UPRIGHT).unwrap();
        assert_eq!(verifier.run(&workspace, &pyramid, row.collect()).len(), kept);
    }
}

#[test]
fn only_a_listed_pair_of_classes_may_overlap_more() {
    let pairs = json!([{"classes": [0, 2], "overlap": overlap(0.95, 2.0)}]);
    let changes = json!({"overlap": overlap(0.5, 2.0), "class_overlaps": pairs});
    for (classes, count) in [([0, 2], 2), ([2, 0], 2), ([0, 1], 1), ([2, 2], 1)] {
        let both = [0, 1].map(|at| {
            let logits = [0, 1, 2].map(|class| f32::from(class == classes[at]));
            candidate([at as f32 * 4.0, 0.0, 40.0, 40.0], -(at as f32), &logits)
        });
        let head = Head { classes: 3, oriented: false };
        assert_eq!(verified(head, &[], changes.clone(), both.into()).len(), count, "{classes:?}");
    }
}

#[test]
fn an_impossible_verifier_is_refused() {
    let works = |head, stages: Vec<Value>| verifier(head, &[], stages.into()).is_ok();
    let plain = stage(json!({}));
    assert!(works(UPRIGHT, vec![plain.clone(); 16]) && !works(UPRIGHT, vec![plain; 17]));
    assert!(!works(UPRIGHT, vec![stage(json!({"network": 1}))]));
    let heads = [(11, false), (12, false), (10, true), (11, true)];
    let fits = heads.map(|(classes, oriented)| works(Head { classes, oriented }, vec![]));
    assert_eq!(fits, [true, false, true, false]);
}

#[test]
fn the_finest_step_gives_the_smallest_object_the_networks_own_size() {
    // The network sees a box as 10 pixels.
    assert_eq!(verifier(UPRIGHT, &[], json!([])).unwrap().finest_step(35.0), 3.5);
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_kept_box_is_the_weighted_mean_of_those_that_vote_for_it(
        boxes in prop::collection::vec(turned_rects(9.0), 30..60),
    ) {
        let boxes: Vec<_> =
            boxes.iter().map(|one| TurnedRect { rect: one.rect.shifted([50.0; 2]), ..*one }).collect();
        let score = |rank: usize| rank as f32 / -8.0;
        let mut groups: Vec<Vec<usize>> = Vec::new();
        for (rank, one) in boxes.iter().enumerate() {
            match groups.iter_mut().find(|group| boxes[group[0]].iou(one) > 0.45) {
                Some(group) => group.push(rank),
                None => groups.push(vec![rank]),
            }
        }
        let all = (0..).zip(&boxes).map(|(rank, &region)| Candidate { region, score: score(rank), class_logits: vec![] });
        let merged = verified(TURNED, &[], json!({"overlap": overlap(0.45, 2.0)}), all.collect());
        prop_assert_eq!(scores(&merged), groups.iter().map(|group| score(group[0])).collect::<Vec<_>>());

        let values = |one: TurnedRect| [&one.rect.0[..], &[one.angle]].concat();
        for (group, kept) in groups.iter().zip(&merged) {
            let keeper = boxes[group[0]];
            let votes = group.iter().filter(|rank| boxes[**rank].iou(&keeper) >= 0.55).map(|&rank| {
                (score(rank).exp().sqrt(), values(boxes[rank].turned_near(keeper.angle)))
            });
            let total: f32 = votes.clone().map(|(weight, _)| weight).sum();
            let mean = |at: usize| votes.clone().map(|(weight, vote)| weight * vote[at] / total).sum();
            assert_near(&values(kept.region), &[0, 1, 2, 3, 4].map(mean), 1e-3);
        }
    }
}
