//! Scaling samples of any depth to 8 bits.
//!
//! Without a given range, black and white come from the frame's extremes. One hot pixel or a no-data
//! value would then squeeze the picture into a few grey levels, so such outliers are left out, and
//! saturate. The picture's range starts as that of most pixels, and grows to take in each far value
//! that is part of a line, a spot or an area. A value that is alone at one end, and very far out, is
//! no data whatever its shape.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::error::{Result, ensure};
use crate::runtime::grow;
use crate::runtime::simd::{Level, rounded};

/// The full scales that sensors and programs commonly use.
const FULL_SCALES: [f64; 6] = [1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0];
/// Scaling never makes the noise stronger than this many grey levels, which the coders ignore.
const MAX_NOISE: f64 = 5.0;
/// For Gaussian noise, the lower quartile of a second difference is this many deviations.
const NOISE_QUARTILE: f64 = 0.78;
/// The noise is estimated from about this many rows, and at most this many samples of each.
const NOISE_SAMPLE: [usize; 2] = [64, 1 << 14];
/// The range of most pixels is estimated from about this many rows, and samples of each.
const BULK_SAMPLE: [usize; 2] = [16, 64];
/// The share of that sample that is dropped at each end: more than a sensor has of bad pixels.
const BULK_TRIM: f64 = 0.02;
/// A value within this many spans of the picture's range is part of it: it costs little contrast.
const NEAR: f64 = 0.5;
/// A far value is part of the picture if these shares of it are reached one and two pixels away.
/// The sharpest spot that optics give, a Gaussian with a deviation of one pixel, just does that.
const SUPPORT: [f64; 2] = [0.5, 0.125];
/// In a photograph, a value is no data if all others are this many spans away. Real objects have
/// noise and soft edges, which fill the gap.
const NO_DATA_GAP: f64 = 2.0;
/// A drawing's plain areas have neither, so there the rest must be all but invisible beside it.
const NO_DATA_GAP_IN_DRAWINGS: f64 = 64.0;
/// A photograph has at least this share of pixels unlike the next. A drawing has fewer.
const TEXTURED_SHARE: f64 = 0.125;
/// Outliers can hide behind farther ones, so the search is made up to this many times.
const OUTLIER_ROUNDS: usize = 3;

/// A value range, if it is finite and in order.
pub fn checked_range(range: Option<[f64; 2]>) -> Result<Option<[f64; 2]>> {
    if let Some([black, white]) = range {
        ensure!(
            black < white && (white - black).is_finite(),
            "value_range must be (least, greatest), got ({black}, {white})"
        );
    }
    Ok(range)
}

/// An image that is read a row at a time, in double precision.
pub struct Rows<'a> {
    pub read: &'a dyn Fn(usize, &mut [f64]),
    pub width: usize,
    pub height: usize,
    pub channels: usize,
    pub integers: bool,
}

#[derive(Clone, Copy, PartialEq)]
struct Interval {
    low: f64,
    high: f64,
}

impl Interval {
    const EVERYTHING: Self = Self { low: f64::NEG_INFINITY, high: f64::INFINITY };
    const EMPTY: Self = Self { low: f64::INFINITY, high: f64::NEG_INFINITY };

    fn point(value: f64) -> Self {
        Self { low: value, high: value }
    }

    /// Whether a value lies strictly inside. NaN never does.
    fn holds(self, value: f64) -> bool {
        (self.low < value) & (value < self.high)
    }

    /// Whether another lies strictly inside, or is empty.
    fn surrounds(self, other: Self) -> bool {
        self.low < other.low && other.high < self.high
    }

    fn union(self, other: Self) -> Self {
        Self { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// Reaches so many spans beyond each end. A single value has no scale, so nothing is far from it.
    fn widened(self, spans: f64) -> Self {
        let gap = spans * (self.high - self.low);
        if gap > 0.0 {
            Self { low: self.low - gap, high: self.high + gap }
        } else {
            Self::EVERYTHING
        }
    }
}

impl Default for Interval {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Rows<'_> {
    /// Fills `out`. NaN becomes black.
    pub fn to_bytes(&self, level: Level, range: Option<[f64; 2]>, out: &mut [u8]) -> Result<()> {
        let mut frame = Frame { rows: self, level, buffer: Vec::new(), extremes: Vec::new() };
        grow(&mut frame.buffer, self.length() * self.height.min(2 * SUPPORT.len() + 1))?;
        // With a range given, one finite value is all that needs to be found.
        ensure!(
            (0..self.height).any(|y| frame.row(y).iter().any(|value| value.is_finite())),
            "the image holds only NaN or infinite values"
        );
        let [black, white] = range.map_or_else(|| frame.black_and_white(), Ok)?;
        let gain = 255.0 / (white - black);
        for (y, out) in out.chunks_mut(self.length()).enumerate() {
            let row = frame.row(y);
            dispatch!(level, _ => for (out, value) in out.iter_mut().zip(row) {
                let scaled = ((value - black) * gain) as f32;
                *out = rounded(if scaled > 0.0 { scaled.min(255.0) } else { 0.0 }) as u8;
            });
        }
        Ok(())
    }

    /// The samples in a row.
    fn length(&self) -> usize {
        self.width * self.channels
    }

    /// About `count` rows, evenly spread.
    fn spread(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        (0..self.height).step_by((self.height / count).max(1))
    }
}

/// An image whose range is being found.
struct Frame<'a> {
    rows: &'a Rows<'a>,
    level: Level,
    /// Room for a row and its neighbours.
    buffer: Vec<f64>,
    /// Each row's extremes, without the outliers found so far. Most rows are then read only once.
    extremes: Vec<Interval>,
}

impl Frame<'_> {
    fn row(&mut self, y: usize) -> &[f64] {
        let row = &mut self.buffer[..self.rows.length()];
        (self.rows.read)(y, row);
        row
    }

    /// The usual full scale that the picture fills a quarter of, or else its own span.
    fn black_and_white(&mut self) -> Result<[f64; 2]> {
        grow(&mut self.extremes, self.rows.height)?;
        self.extremes.fill(Interval::EVERYTHING);
        let mut all = self.restrict(Interval::EVERYTHING);
        for _ in 0..OUTLIER_ROUNDS {
            let valid = self.picture_range(all).widened(NEAR);
            if valid.surrounds(all) {
                break;
            }
            let (low, high) =
                (valid.low.max(all.low.next_down()), valid.high.min(all.high.next_up()));
            all = self.restrict(Interval { low, high });
        }
        let (Interval { low, high }, integers) = (all, self.rows.integers);
        let scales = &FULL_SCALES[usize::from(integers)..];
        let full =
            scales.iter().find(|full| high <= **full).filter(|full| high - low >= **full / 4.0);
        let (black, span) =
            full.filter(|_| low >= 0.0).map_or((low, high - low), |full| (0.0, *full));
        let least = if integers { 255.0 } else { 1e-9 * black.abs() + 1e-300 };
        Ok([black, black + self.span_for_noise(all, span.max(least))])
    }

    /// Leaves out every value beyond some bounds, and returns the extremes of the others.
    fn restrict(&mut self, bounds: Interval) -> Interval {
        (0..self.rows.height).fold(Interval::EMPTY, |all, y| {
            self.extremes[y] = self.row_extremes(y, bounds);
            all.union(self.extremes[y])
        })
    }

    fn row_extremes(&mut self, y: usize, bounds: Interval) -> Interval {
        if bounds.surrounds(self.extremes[y]) {
            return self.extremes[y];
        }
        let (level, row) = (self.level, self.row(y));
        dispatch!(level, simd => extremes(simd, row, bounds))
    }

    /// The range of the picture, to within [`NEAR`], given the extremes of all the values.
    fn picture_range(&mut self, all: Interval) -> Interval {
        let (bulk, textured) = self.bulk(all);
        if bulk.widened(NEAR).surrounds(all) && bulk.low < bulk.high {
            return bulk;
        }
        // The two extremes are the values that may mean no data, so they are judged last.
        let mut range = self.grown(bulk, all);
        let mut ends = [all.low, all.high];
        if all.high - range.high < range.low - all.low {
            ends.reverse();
        }
        let gap = if textured { NO_DATA_GAP } else { NO_DATA_GAP_IN_DRAWINGS };
        for end in ends {
            if range.widened(gap).holds(end) {
                range = self.grown(range, Interval { low: end.next_down(), high: end.next_up() });
            }
        }
        range
    }

    /// The range of most of the values strictly within some bounds, and whether they are textured.
    fn bulk(&mut self, bounds: Interval) -> (Interval, bool) {
        let (channels, mut values, mut unlike) = (self.rows.channels, Vec::new(), 0);
        let step = (self.rows.width / BULK_SAMPLE[1]).max(1) * channels + 1;
        for y in self.rows.spread(BULK_SAMPLE[0]) {
            for pair in self.row(y).windows(channels + 1).step_by(step) {
                if bounds.holds(pair[0]) {
                    values.push(pair[0]);
                    unlike += usize::from(pair[0] != pair[channels]);
                }
            }
        }
        let (count, trimmed) = (values.len(), (BULK_TRIM * values.len() as f64) as usize);
        if count == 0 {
            return (Interval::EMPTY, false);
        }
        let [low, high] = [trimmed, count - 1 - trimmed]
            .map(|rank| *values.select_nth_unstable_by(rank, f64::total_cmp).1);
        (Interval { low, high }, unlike as f64 > TEXTURED_SHARE * count as f64)
    }

    /// A range, grown to take in each far value within some bounds that its neighbours support.
    fn grown(&mut self, mut range: Interval, bounds: Interval) -> Interval {
        let (length, channels, reach) = (self.rows.length(), self.rows.channels, SUPPORT.len());
        let is_far = |range: Interval, value: f64| {
            let gap = NEAR * (range.high - range.low).max(0.0);
            value < range.low - gap || value > range.high + gap
        };
        let ends = [bounds.low.next_up(), bounds.high.next_down()];
        for y in 0..self.rows.height {
            if !ends.iter().any(|end| is_far(range, *end)) {
                break;
            }
            let own = self.row_extremes(y, bounds);
            if own == Interval::EMPTY || !(is_far(range, own.low) || is_far(range, own.high)) {
                continue;
            }
            let lines = y.saturating_sub(reach)..self.rows.height.min(y + reach + 1);
            for (line, out) in lines.clone().zip(self.buffer.chunks_mut(length)) {
                (self.rows.read)(line, out);
            }
            let (near, middle) = (&self.buffer[..lines.len() * length], y - lines.start);
            for (at, &value) in near[middle * length..][..length].iter().enumerate() {
                if bounds.holds(value) && is_far(range, value) {
                    let base = if value > range.high { range.low } else { range.high };
                    if range == Interval::EMPTY
                        || is_supported(near, [length, channels], [at, middle], base, bounds)
                    {
                        range = range.union(Interval::point(value));
                    }
                }
            }
        }
        range
    }

    /// A span, made wider if it would make the noise among the picture's values too strong.
    fn span_for_noise(&mut self, picture: Interval, span: f64) -> f64 {
        let (level, channels) = (self.level, self.rows.channels);
        let length = self.rows.length().min(NOISE_SAMPLE[1]);
        let (start, count) =
            ((self.rows.length() - length) / 2, length.saturating_sub(2 * channels));
        let valid = |value: f64| (picture.low <= value) & (value <= picture.high);
        // Second differences, as the span that each would call for. Outliers give NaN.
        let scale = 255.0 / MAX_NOISE / NOISE_QUARTILE;
        let mut spans = Vec::with_capacity(count * self.rows.spread(NOISE_SAMPLE[0]).count());
        let (mut usable, mut small) = (0, 0);
        for y in self.rows.spread(NOISE_SAMPLE[0]).filter(|_| count > 0) {
            let (row, first) = (&self.row(y)[start..start + length], spans.len());
            spans.resize(first + count, 0.0);
            let triples = row.iter().zip(&row[channels..]).zip(&row[2 * channels..]);
            dispatch!(level, _ => for (out, ((&a, &b), &c)) in spans[first..].iter_mut().zip(triples) {
                let all_valid = valid(a) & valid(b) & valid(c);
                *out = if all_valid { scale * (a - 2.0 * b + c).abs() } else { f64::NAN };
                usable += usize::from(all_valid);
                small += usize::from(*out <= span);
            });
        }
        // Counting shows whether the quartile matters, and is far quicker than finding it.
        if usable == 0 || small > usable / 4 {
            return span;
        }
        span.max(*spans.select_nth_unstable_by(usable / 4, f64::total_cmp).1)
    }
}

/// Whether each ring of pixels around a sample has one that reaches its share of [`SUPPORT`] of
/// the way from `base` to that sample. Only values within the bounds count.
fn is_supported(
    rows: &[f64],
    [length, channels]: [usize; 2],
    [at, y]: [usize; 2],
    base: f64,
    bounds: Interval,
) -> bool {
    let height = rows[y * length + at] - base;
    (1..).zip(SUPPORT).all(|(radius, share): (isize, f64)| {
        let square = (-radius..=radius).flat_map(|dy| (-radius..=radius).map(move |dx| [dx, dy]));
        let ring = square.filter(|[dx, dy]| dx.abs().max(dy.abs()) == radius);
        let mut values = ring.filter_map(|[dx, dy]| {
            let row = rows.chunks(length).nth(y.checked_add_signed(dy)?)?;
            row.get(at.checked_add_signed(dx * channels as isize)?).filter(|x| bounds.holds(**x))
        });
        // One that is far beyond is another outlier, and no sign that this is part of the picture.
        values.any(|value| (share..=1.0 / share).contains(&((value - base) / height)))
    })
}

/// The least and greatest of the values strictly within some bounds.
#[simd]
fn extremes<S: Simd>(simd: S, values: &[f64], bounds: Interval) -> Interval {
    let (mut lows, mut highs) =
        (f64x8::splat(simd, f64::INFINITY), f64x8::splat(simd, f64::NEG_INFINITY));
    let (vectors, rest) = values.as_chunks();
    let mut last = [f64::NAN; 8];
    last[..rest.len()].copy_from_slice(rest);
    for vector in vectors.iter().chain([&last]) {
        let vector = f64x8::load_array_ref(simd, vector);
        let within = vector.simd_gt(bounds.low) & vector.simd_lt(bounds.high);
        lows = lows.min(within.select(vector, f64x8::splat(simd, f64::INFINITY)));
        highs = highs.max(within.select(vector, f64x8::splat(simd, f64::NEG_INFINITY)));
    }
    let lanes = lows.iter().zip(highs.iter()).map(|(&low, &high)| Interval { low, high });
    lanes.fold(Interval::EMPTY, Interval::union)
}
