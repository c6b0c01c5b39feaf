use crate::geometry::{Overlap, Rect, suppress};
use proptest::prelude::*;

use crate::tests::{levels, seeded};

fn rects() -> impl Strategy<Value = Vec<Rect>> {
    let side = || prop_oneof![9 => 0..40, 1 => 0..400];
    let rect = (-50..300, -50..300, side(), side()).prop_map(|(x, y, width, height)| {
        Rect([x, y, x + width, y + height].map(|side| side as f32))
    });
    prop::collection::vec(rect, 0..300)
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn suppression_is_greedy(rects in rects(), iou in 0..8, cover in 4..10) {
        let overlap = Overlap { iou: iou as f32 / 8.0, containment: cover as f32 / 8.0 };
        let rivals = |a: &Rect, b: &Rect| {
            let along = |axis: usize| {
                (a.0[axis + 2].min(b.0[axis + 2]) - a.0[axis].max(b.0[axis])).max(0.0)
            };
            let shared = along(0) * along(1);
            shared > overlap.iou * (a.area() + b.area() - shared)
                || shared > overlap.containment * a.area().min(b.area())
        };
        let mut expected: Vec<usize> = Vec::new();
        for (rank, rect) in rects.iter().enumerate() {
            let owner =
                (0..rank).find(|&kept| expected[kept] == kept && rivals(&rects[kept], rect));
            expected.push(owner.unwrap_or(rank));
        }
        for level in levels() {
            prop_assert_eq!(&suppress(level, &rects, overlap), &expected);
        }
    }
}
