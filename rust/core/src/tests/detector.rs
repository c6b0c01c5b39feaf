use serde_json::{Value, json};

use crate::dot::orientation::Coder;
use crate::dot::window::Window;
use crate::model::record::Record;
use crate::runtime::Workspace;
use crate::tests::assert_near;
use crate::tests::naive::Image;
use crate::tests::records::{SAVED, cascade, constant_network, overlap, record, stage};
use crate::{DetectOptions, Detection, Detector, ErrorKind, Model, Rect};

const SMALL: Rect = Rect([20.0, 30.0, 60.0, 70.0]);
const LARGE: Rect = Rect([100.0, 20.0, 180.0, 100.0]);

/// The badges that the saved detector was trained on: a red triangle in a light disc with a dark rim.
pub fn badges(boxes: &[Rect]) -> Image {
    Image::from_fn([200, 120, 3], |x, y, channel| {
        let mut colours = boxes.iter().filter_map(|rect| {
            let [x, y] = [(x, 0), (y, 1)]
                .map(|(at, axis)| (at as f32 + 0.5 - rect.centre()[axis]) * 120.0 / rect.size());
            match x.hypot(y) {
                60.0.. => None,
                50.0.. => Some([25; 3]),
                _ if y < 24.0 && x.abs() * 64.0 < (y + 40.0) * 36.0 => Some([40, 40, 220]),
                _ => Some([235; 3]),
            }
        });
        colours.next().unwrap_or([130; 3])[channel]
    })
}

/// One template of the small badge, which must match all but a few of its cells.
fn badge_cascade() -> Record {
    let (workspace, window) = (Workspace::default(), Window::new(12, 12, 1).unwrap());
    let at = (&badges(&[SMALL]).pyramid(workspace.level), SMALL);
    let (template, _) =
        window.template(&workspace, &Coder::new(4, 40, 0.0).unwrap(), at, 2).unwrap();
    cascade(template, 12, 132)
}

fn detector_record(cascade: Record) -> Record {
    record(json!({
        "class_names": ["disc", "badge"], "threshold": 0.5, "min_size": 40, "colour": true,
        "coder": {
            "cell_pixels": 4, "gradient_threshold": 40, "local_contrast": 0,
            "layers_per_octave": 4, "strides_per_layer": 1,
        },
        "overlap": overlap(0.3, 0.7), "networks": [], "stages": [],
        "calibration": {"slope": 2, "intercept": -3},
    }))
    .with_parts("cascades", [cascade.with(json!({"class_id": 1}))])
}

/// What is found among the two badges, from left to right.
fn detect(record: Record, options: DetectOptions) -> Vec<Detection> {
    let detector = Detector::from_record(record).unwrap();
    let mut found = detector.detect(&badges(&[SMALL, LARGE]).view(), &options).unwrap();
    assert!(found.is_sorted_by(|a, b| a.confidence >= b.confidence));
    found.sort_by(|a, b| a.rect.0[0].total_cmp(&b.rect.0[0]));
    found
}

#[track_caller]
fn assert_finds(found: &[Detection], truth: &[Rect]) {
    let right = found.iter().zip(truth).all(|(one, truth)| one.rect.iou(truth) > 0.75);
    assert!(right && found.len() == truth.len(), "{found:?}");
}

#[test]
fn one_template_finds_its_object_at_every_size() {
    let found = detect(detector_record(badge_cascade()), DetectOptions::default());
    assert_finds(&found, &[SMALL, LARGE]);
    for Detection { rect: Rect([x0, y0, x1, y1]), corners, angle, confidence, class_id, score } in
        found
    {
        assert_eq!((class_id, angle, corners), (1, 0.0, [[x0, y0], [x1, y0], [x1, y1], [x0, y1]]));
        assert_near(&[confidence], &[1.0 / (1.0 + (3.0 - 2.0 * score).exp())], 1e-6);
    }
}

#[test]
fn options_narrow_the_search() {
    let (record, all) = (detector_record(badge_cascade()), DetectOptions::default());
    let cases = [
        (DetectOptions { min_size: Some(80.0), ..all }, &[LARGE][..]),
        (DetectOptions { max_size: Some(40.0), ..all }, &[SMALL]),
        (DetectOptions { threshold: Some(1.0), ..all }, &[]),
        (DetectOptions { proposals: Some(&[SMALL]), ..all }, &[SMALL]),
        (DetectOptions { region: Some(Rect([84.0, 12.0, 200.0, 120.0])), ..all }, &[LARGE]),
    ];
    for (options, truth) in cases {
        assert_finds(&detect(record.clone(), options), truth);
    }
    // Proposals and results are both in the whole image's frame.
    let region = Some(Rect([84.0, 12.0, 200.0, 120.0]));
    let found = detect(record.clone(), DetectOptions { region, proposals: Some(&[LARGE]), ..all });
    assert_finds(&found, &[LARGE]);
    assert_eq!(found[0].corners[2], found[0].rect.0[2..]);
    // A confidence that equals the threshold is reported.
    let even = record.with(json!({"calibration": {"slope": 0, "intercept": 0}}));
    assert_eq!(detect(even, all).len(), 2);
}

#[test]
fn a_refined_box_may_be_a_quarter_beyond_the_size_limits() {
    let limits = DetectOptions { min_size: Some(40.0), max_size: Some(40.0), ..Default::default() };
    for (growth, kept) in [(0.75, 0), (0.85, 1), (1.2, 1), (1.3, 0)] {
        let offset = 4.0 * (growth - 1.0);
        let record = detector_record(badge_cascade())
            .with(json!({"stages": [stage(json!({}))]}))
            .with_parts(
                "networks",
                [constant_network(&[9.0, -offset, -offset, offset, offset, 9.0])],
            );
        assert_eq!(detect(record, limits).len(), kept, "grown {growth} times");
    }
}

#[test]
fn a_verifier_names_the_class_and_its_chance_scales_the_confidence() {
    let record = detector_record(badge_cascade())
        .with(json!({"stages": [stage(json!({"previous_weight": 0}))]}))
        .with_parts("networks", [constant_network(&[2.5, 0.0, 0.0, 0.0, 0.0, 3f32.ln(), 0.0])]);
    let found = detect(record, DetectOptions::default());
    assert_finds(&found, &[SMALL, LARGE]);
    assert_eq!(found[0].class_id, 0);
    assert_near(&[found[0].confidence], &[0.75 / (1.0 + (-2f32).exp())], 0.01);
}

#[test]
fn a_boxs_size_is_evidence_of_its_class() {
    let sizes = |log_deviation: f32| json!({"class_sizes": [{"size": 40, "log_deviation": log_deviation}, {"size": 80, "log_deviation": 0.5}]});
    let record = detector_record(badge_cascade())
        .with(json!({"stages": [stage(json!({"previous_weight": 0}))]}))
        .with_parts("networks", [constant_network(&[20.0])]);
    let found = detect(record.clone().with(sizes(0.25)), DetectOptions::default());
    assert_eq!([found[0].class_id, found[1].class_id], [0, 1]);
    for one in found {
        // Student's t with four degrees of freedom.
        let densities = [(40.0, 0.25), (80.0, 0.5)].map(|(size, deviation): (f32, f32)| {
            (1.0 + ((one.rect.size() / size).ln() / deviation).powi(2) / 4.0).powf(-2.5) / deviation
        });
        assert_near(
            &[one.confidence],
            &[densities[one.class_id] / (densities[0] + densities[1])],
            1e-4,
        );
    }
    assert!(Detector::from_record(record.with(sizes(0.0))).is_err());
}

#[test]
fn calibration_by_size_holds_within_the_sizes_of_training_and_fades_beyond() {
    let wide = badge_cascade().with_array("log_aspects", &[1], vec![0.4f32]).with_array(
        "has_aspect",
        &[1],
        vec![1u8],
    );
    // The box's log size, measured from the training's middle; that scaled; and the correction's share.
    for (log_size, scaled, share) in [(0.1, 0.5, 1.0), (-0.29, -1.0, 0.7), (0.6f32, 1.0, 0.0)] {
        let by_size = json!({
            "size": 40.0 / log_size.exp(), "log_radius": 0.2, "odds": [0.7, -0.3],
            "sides": [[0.2, -0.4, 0.05], [0, 0, -9]],
        });
        let calibration = json!({"calibration": {"slope": 0, "intercept": 2, "by_size": by_size}});
        let found =
            detect(detector_record(wide.clone()).with(calibration), DetectOptions::default())[0];
        let log_odds = (found.confidence / (1.0 - found.confidence)).ln();
        assert_near(&[log_odds], &[2.0 + 0.7 * scaled - 0.3 * scaled * scaled], 1e-3);
        let wider = 0.2 * (log_size + 0.2) - 0.4 * (log_size - 0.2) + 0.05;
        let logs = found.rect.sides().map(|side| (side / 40.0).ln());
        assert_near(&logs, &[0.2 + share * wider, -0.2 - share * 0.3], 1e-3);
    }
}

#[test]
fn without_a_verifier_a_box_has_the_shape_of_the_example_that_voted() {
    let wide = badge_cascade().with_array("log_aspects", &[1], vec![1.5625f32.ln()]).with_array(
        "has_aspect",
        &[1],
        vec![1u8],
    );
    let found = detect(detector_record(wide), DetectOptions::default());
    assert_near(&found[0].rect.sides(), &[50.0, 32.0], 0.01);
    assert_near(&found[0].rect.centre(), &SMALL.centre(), 3.0);
}

#[test]
fn an_oriented_cascade_gives_turned_boxes_with_the_long_side_first() {
    let turned = badge_cascade().with(json!({"turn": {"angle": 0.5, "sides": [0.5, 2]}}));
    let sizes = DetectOptions { min_size: Some(40.0), max_size: Some(40.0), ..Default::default() };
    let found = detect(detector_record(turned), sizes)[0];
    let [a, b, c, _] = found.corners;
    let length = |p: [f32; 2], q: [f32; 2]| (p[0] - q[0]).hypot(p[1] - q[1]);
    let expected = [80.0, 20.0, 0.5f32.to_degrees() - 90.0];
    assert_near(&[length(a, b), length(b, c), found.angle], &expected, 0.01);
}

#[test]
fn a_grey_detector_does_not_see_edges_of_hue_alone() {
    let Image { bytes, .. } = badges(&[SMALL]);
    // Blue against red, in amounts of the same brightness.
    let hues =
        bytes.chunks(3).flat_map(|pixel| [pixel[1], 99, 200 - (f32::from(pixel[1]) * 0.381) as u8]);
    let image = Image { width: 200, height: 120, channels: 3, bytes: hues.collect() };
    for colour in [true, false] {
        let detector =
            Detector::from_record(detector_record(badge_cascade()).with(json!({"colour": colour})));
        let found = detector.unwrap().detect(&image.view(), &DetectOptions::default()).unwrap();
        assert_eq!(found.len(), usize::from(colour));
    }
}

#[test]
fn impossible_settings_and_options_are_refused_by_name() {
    let sound = detector_record(badge_cascade());
    let refusal = |changes: Value| {
        Detector::from_record(sound.clone().with(changes)).unwrap_err().to_string()
    };
    assert!(refusal(json!({"class_names": ["one"]})).contains("class"));
    assert!(refusal(json!({"threshold": 1.5})).contains("threshold"));
    assert!(refusal(json!({"min_size": 0.5})).contains("min_size"));
    assert!(refusal(json!({"cascades": []})).contains("cascade"));
    for changes in [json!({"row_step": 5}), json!({"turn": {"angle": 0, "sides": [0, 1]}})] {
        assert!(Detector::from_record(detector_record(badge_cascade().with(changes))).is_err());
    }

    let (detector, all) = (Detector::from_record(sound).unwrap(), DetectOptions::default());
    let cases = [
        (DetectOptions { threshold: Some(f32::NAN), ..all }, "threshold"),
        (DetectOptions { max_size: Some(0.5), ..all }, "max_size"),
        (DetectOptions { min_size: Some(50.0), max_size: Some(49.0), ..all }, "is above"),
        (DetectOptions { region: Some(Rect([9.0; 4])), ..all }, "region"),
        (DetectOptions { min_size: Some(2.0), ..all }, "to 1200 megapixels, and the limit is 1000"),
    ];
    let blank = vec![0u8; 2000 * 1500];
    let image = crate::Image::new(&blank, 2000, 1500, crate::PixelFormat::Grey).unwrap();
    for (options, cause) in cases {
        let error = detector.detect(&image, &options).unwrap_err();
        assert!(
            error.kind() == ErrorKind::InvalidInput && error.to_string().contains(cause),
            "{error}"
        );
    }
}

#[test]
fn the_released_detector_finds_badges_before_and_after_it_is_saved_again() {
    let detector = Detector::load(format!("{SAVED}/detector-1.dotboost")).unwrap();
    assert_eq!((detector.class_names(), detector.threshold()), (&["badge".to_string()][..], 0.5));
    assert!((detector.min_size() - 39.686).abs() < 1e-3 && !detector.is_oriented());
    let Ok(Model::Detector(again)) = Model::from_bytes(&detector.to_bytes().unwrap()) else {
        panic!("a detector was saved");
    };
    let truth = [Rect([10.0, 30.0, 70.0, 90.0]), LARGE];
    let found =
        [&detector, &again].map(|one| one.detect(&badges(&truth).view(), &Default::default()));
    let [Ok(mut found), Ok(same)] = found else { panic!("{found:?}") };
    assert_eq!(found, same);
    found.sort_by(|a, b| a.rect.0[0].total_cmp(&b.rect.0[0]));
    assert_finds(&found, &truth);

    let kind = |name: &str| Detector::load(format!("{SAVED}/{name}")).unwrap_err().kind();
    assert_eq!(
        [kind("prior-1.dotboost"), kind("absent")],
        [ErrorKind::InvalidModel, ErrorKind::Io]
    );
}
