//! Scaling samples of any depth to 8 bits.
//!
//! Without a given range, black and white come from the frame. Its extremes would do, but one hot
//! pixel or a no-data value would then squeeze the picture into a few grey levels. So an extreme is
//! left out if it lies far from the rest, and is either isolated or one constant value.

use fearless_simd::dispatch;

use crate::error::{Result, ensure};
use crate::runtime::grow;
use crate::runtime::simd::{Level, rounded};

/// The full scales that sensors and programs commonly use.
const FULL_SCALES: [f64; 6] = [1.0, 255.0, 1023.0, 4095.0, 16383.0, 65535.0];
/// Scaling never makes the noise stronger than this many grey levels.
const MAX_NOISE: f64 = 5.0;
/// The rows from which the noise is estimated.
const NOISE_ROWS: usize = 64;
/// An isolated pixel is hot or dead if it is this many of the picture's spans beyond it.
const HOT_PIXEL_GAP: f64 = 0.5;
/// A constant area is no data if it is this many spans beyond. A plain object is seldom so far.
const NO_DATA_GAP: f64 = 2.0;
/// A photograph has at least this share of pixels unlike the next. A drawing has fewer, and its
/// constant areas are all part of the picture.
const TEXTURED_SHARE: f64 = 0.125;
const EVERYTHING: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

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

/// The least and greatest of some values, and the share that differ from their neighbour.
struct Spread {
    low: f64,
    high: f64,
    textured: f64,
}

impl Spread {
    /// The open interval that reaches so many spans beyond each end.
    fn widened(&self, spans: f64) -> [f64; 2] {
        let gap = spans * (self.high - self.low);
        if gap > 0.0 { [self.low - gap, self.high + gap] } else { EVERYTHING }
    }
}

impl Rows<'_> {
    /// Fills `out`. NaN becomes black.
    pub fn to_bytes(&self, level: Level, range: Option<[f64; 2]>, out: &mut [u8]) -> Result<()> {
        let mut row = Vec::new();
        grow(&mut row, self.width * self.channels)?;
        let all = self.spread(level, &mut row, EVERYTHING, false);
        ensure!(all.low <= all.high, "the image holds only NaN or infinite values");
        let [black, white] = range.unwrap_or_else(|| self.own_range(level, &mut row, all));
        let gain = 255.0 / (white - black);
        for (y, out) in out.chunks_mut(row.len()).enumerate() {
            (self.read)(y, &mut row);
            dispatch!(level, _ => for (out, value) in out.iter_mut().zip(&row) {
                let scaled = ((value - black) * gain) as f32;
                *out = rounded(if scaled > 0.0 { scaled.min(255.0) } else { 0.0 }) as u8;
            });
        }
        Ok(())
    }

    /// The usual full scale that the picture fills a fair part of, or else its own span.
    fn own_range(&self, level: Level, row: &mut [f64], all: Spread) -> [f64; 2] {
        let smooth = self.spread(level, row, EVERYTHING, true);
        let inner = self.spread(level, row, [smooth.low, smooth.high], true);
        let mut valid = smooth.widened(HOT_PIXEL_GAP);
        if inner.textured > TEXTURED_SHARE {
            let near = inner.widened(NO_DATA_GAP);
            if smooth.low < near[0] || smooth.high > near[1] {
                let low = if smooth.low < near[0] { inner.low } else { smooth.low };
                let high = if smooth.high > near[1] { inner.high } else { smooth.high };
                valid = Spread { low, high, ..inner }.widened(HOT_PIXEL_GAP);
            }
        }
        let whole = valid[0] < all.low && all.high < valid[1];
        let Spread { low, high, .. } =
            if whole { all } else { self.spread(level, row, valid, false) };

        let scales = &FULL_SCALES[usize::from(self.integers)..];
        let full =
            scales.iter().find(|full| high <= **full).filter(|full| high - low >= **full / 4.0);
        let (black, span) =
            full.filter(|_| low >= 0.0).map_or((low, high - low), |full| (0.0, *full));
        let least = if self.integers { 255.0 } else { 1e-9 * black.abs() + 1e-300 };
        [black, black + span.max(255.0 * self.noise(row, valid) / MAX_NOISE).max(least)]
    }

    /// The spread of the values strictly within some bounds. With `median`, each is first replaced
    /// by the median of it and the next two pixels, which removes isolated ones.
    fn spread(&self, level: Level, row: &mut [f64], bounds: [f64; 2], median: bool) -> Spread {
        // Each lane keeps its own totals, so that the compiler can use vectors.
        const LANES: usize = 256;
        let (mut lows, mut highs) = ([f64::INFINITY; LANES], [f64::NEG_INFINITY; LANES]);
        let (mut counted, mut textured) = (0usize, 0usize);
        let step = if median && self.width > 2 { self.channels } else { 0 };
        let (min, max) =
            (|a: f64, b| if a < b { a } else { b }, |a: f64, b| if a > b { a } else { b });
        for y in 0..self.height {
            (self.read)(y, row);
            let parts = [0, 1, 2].map(|at| row[at * step..].chunks(LANES));
            let [first, second, third] = parts;
            dispatch!(level, _ => for ((first, second), third) in first.zip(second).zip(third) {
                let triples = first.iter().zip(second).zip(third);
                for (((&a, &b), &c), (low, high)) in triples.zip(lows.iter_mut().zip(&mut highs)) {
                    let value = max(min(a, b), min(max(a, b), c));
                    let within = (bounds[0] < value) & (value < bounds[1]);
                    *low = if within & (value < *low) { value } else { *low };
                    *high = if within & (value > *high) { value } else { *high };
                    counted += usize::from(within);
                    textured += usize::from(within & (a != b));
                }
            });
        }
        Spread {
            low: lows.into_iter().fold(f64::INFINITY, f64::min),
            high: highs.into_iter().fold(f64::NEG_INFINITY, f64::max),
            textured: textured as f64 / counted.max(1) as f64,
        }
    }

    /// The deviation of the noise among the values within some bounds.
    fn noise(&self, row: &mut [f64], [low, high]: [f64; 2]) -> f64 {
        // For Gaussian noise, the lower quartile of a second difference is this many deviations.
        const QUARTILE: f64 = 0.78;
        let mut differences = Vec::new();
        for y in (0..self.height).step_by((self.height / NOISE_ROWS).max(1)) {
            (self.read)(y, row);
            let triples = row.windows(2 * self.channels + 1).step_by(1 + row.len() / 1024);
            let triples =
                triples.map(|near| [near[0], near[self.channels], near[2 * self.channels]]);
            let valid = triples.filter(|triple| triple.iter().all(|x| low < *x && *x < high));
            differences.extend(valid.map(|[a, b, c]| (a - 2.0 * b + c).abs()));
        }
        match differences.len() {
            0 => 0.0,
            count => *differences.select_nth_unstable_by(count / 4, f64::total_cmp).1 / QUARTILE,
        }
    }
}
