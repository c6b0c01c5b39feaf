//! Stable sorts that share one copy of the sorting code.
//!
//! `sort_by` is compiled anew for each element type and closure, at about 7 KB a time, and the C
//! library is to stay small. `sort_by_cached_key` is compiled once for each type of key.

/// Sorts by rising key. Items with equal keys keep their order.
pub fn sort_ascending<T>(items: &mut [T], key: impl FnMut(&T) -> u64) {
    items.sort_by_cached_key(key);
}

/// Sorts by falling score, in the order of `total_cmp`. Items with equal scores keep their order.
pub fn sort_descending<T, S: Into<f64>>(items: &mut [T], score: impl Fn(&T) -> S) {
    sort_ascending(items, |item| {
        // Negative numbers have the top bit set, and their other bits rise as they fall.
        let bits = score(item).into().to_bits();
        if bits >> 63 == 1 { bits } else { bits ^ (u64::MAX >> 1) }
    });
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    proptest! {
        #[test]
        fn descending_order_is_that_of_a_stable_sort(
            scores in prop::collection::vec(prop_oneof![any::<f32>(), Just(1.0), Just(-0.0)], 0..50)
        ) {
            let mut expected: Vec<usize> = (0..scores.len()).collect();
            let mut order = expected.clone();
            expected.sort_by(|a, b| scores[*b].total_cmp(&scores[*a]));
            super::sort_descending(&mut order, |at| scores[*at]);
            prop_assert_eq!(order, expected);
        }
    }
}
