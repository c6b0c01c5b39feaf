//! Averages of the matcher's per-point values.

/// The mean of (weight, value) pairs; 1 if they have no weight.
pub fn weighted_mean(items: impl Iterator<Item = (f32, f32)>) -> f32 {
    let (total, sum) =
        items.fold((0.0, 0.0), |(t, s), (weight, value)| (t + weight, s + weight * value));
    if total > 0.0 { sum / total } else { 1.0 }
}

pub fn median(mut values: Vec<f32>) -> Option<f32> {
    let middle = values.len() / 2;
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, f32::total_cmp).1)
}
