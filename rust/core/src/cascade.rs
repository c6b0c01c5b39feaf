//! A boosted sum of templates that drops a window as soon as it falls behind.
//!
//! The map of cells is read as one long row, in blocks of 32 neighbouring windows:
//!
//! ```text
//! for each template:
//!     for each block that still has a live window:
//!         score += table[similarity - offset];  the window dies if score < floor
//! ```

use fearless_simd::{dispatch, i8x16, i8x32, i16x16, prelude::*};
use fearless_simd_macros::simd;

use crate::raster::{LANES, Raster};
use crate::simd::Level;
use crate::template::{GROUP, Template};
use crate::window::Window;
use crate::with_scratch;

/// Entries in a vote's table: what one byte shuffle can look up.
pub const TABLE: usize = 16;
/// Integer score units in one unit of AdaBoost's sum.
pub const UNIT: f32 = 32.0;
const DEAD: i16 = i16::MIN;
/// How many of the templates that voted for a window give it its shape.
const SHAPE_VOTERS: usize = 5;

/// What each similarity adds to the score. A threshold is a table with two values.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    pub offset: u8,
    pub table: [i8; TABLE],
}

impl Vote {
    pub(crate) fn quantised(offset: u8, table: [f32; TABLE]) -> Self {
        Self { offset, table: table.map(|vote| (vote * UNIT).round() as i8) }
    }

    pub(crate) fn entry(offset: u8, similarity: u8) -> usize {
        usize::from(similarity.saturating_sub(offset)).min(TABLE - 1)
    }

    pub fn cast(&self, similarity: u8) -> i8 {
        self.table[Self::entry(self.offset, similarity)]
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub template: Template,
    pub vote: Vote,
    /// The least running score that stays alive.
    pub floor: i16,
    /// The log aspect ratio of the example that the template came from, if it came from one.
    pub aspect: Option<f32>,
}

#[derive(Clone, Debug)]
pub struct Cascade {
    pub window: Window,
    pub steps: Vec<Step>,
    pub favour: Favour,
    /// Windows start on every row of cells, or every second one, and so on.
    pub row_step: usize,
}

/// A head start for large windows. They are few, so letting more of them through costs little.
#[derive(Clone, Copy, Debug, Default)]
pub struct Favour {
    /// The size that gets none.
    pub size: f32,
    /// The score for each doubling of that size, up to three.
    pub per_octave: f32,
}

impl Favour {
    pub fn head_start(&self, size: f32) -> i16 {
        ((size / self.size).log2().clamp(0.0, 3.0) * self.per_octave) as i16
    }
}

/// A window that passed every step: its first cell and its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Survivor {
    pub first: [usize; 2],
    pub score: i16,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Scores([[i16; LANES / 2]; 2]);

impl Cascade {
    /// The survivors among the windows in a map of cells whose first row is below `rows`.
    /// Every window starts with the score `start`.
    pub fn scan(&self, level: Level, cells: &Raster<u8>, rows: usize, start: i16) -> Vec<Survivor> {
        let columns = (cells.width + 1).saturating_sub(self.window.columns);
        let rows = rows.min((cells.height + 1).saturating_sub(self.window.rows));
        with_scratch!((Vec<usize>, Vec<Scores>), |(starts, scores)| {
            starts.clear();
            for y in (0..rows).step_by(self.row_step) {
                starts.extend((0..columns).step_by(LANES).map(|x| y * cells.stride + x));
            }
            let blocks = starts.len();
            starts.resize(blocks + GROUP, 0);
            scores.clear();
            scores.resize(blocks + GROUP, Scores([[start; LANES / 2]; 2]));
            if !columns.is_multiple_of(LANES) {
                for last in scores[..blocks].iter_mut().rev().step_by(columns.div_ceil(LANES)) {
                    last.0.as_flattened_mut()[columns % LANES..].fill(DEAD);
                }
            }
            let live = dispatch!(level, simd => sieve(simd, &self.steps, cells, starts, scores));
            let mut survivors = Vec::new();
            for (start, scores) in starts.iter().zip(&scores[..live]) {
                let (x, y) = (start % cells.stride, start / cells.stride);
                let lanes = (x..).zip(scores.0.as_flattened()).filter(|(_, score)| **score != DEAD);
                survivors.extend(lanes.map(|(x, &score)| Survivor { first: [x, y], score }));
            }
            survivors
        })
    }

    /// The log aspect ratio of the examples whose templates gave a sample the most votes.
    pub fn aspect(&self, sample: &[u8]) -> Option<f32> {
        let mut voters: Vec<(f32, f32)> = (self.steps.iter())
            .filter_map(|step| {
                let aspect = step.aspect?;
                let vote = step.vote.cast(step.template.similarity(sample));
                (vote > 0).then_some((f32::from(vote), aspect))
            })
            .collect();
        voters.sort_by(|a, b| b.0.total_cmp(&a.0));
        voters.truncate(SHAPE_VOTERS);
        let total: f32 = voters.iter().map(|(vote, _)| vote).sum();
        (total > 0.0).then(|| voters.iter().map(|(vote, aspect)| vote * aspect / total).sum())
    }
}

/// Runs every step, moves the blocks still alive to the front, and counts them.
/// Both lists end in one spare group.
#[simd]
fn sieve<S: Simd>(
    simd: S,
    steps: &[Step],
    cells: &Raster<u8>,
    starts: &mut [usize],
    scores: &mut [Scores],
) -> usize {
    let dead = i16x16::splat(simd, DEAD);
    let mut live = starts.len() - GROUP;
    for step in steps {
        let table = i8x32::block_splat(i8x16::load_array(simd, step.vote.table));
        // No single vote lifts a dead window to this floor.
        let floor = step.floor.max(DEAD + 128);
        let mut kept = 0;
        for first in (0..live).step_by(GROUP) {
            let group = *starts[first..].first_chunk().expect("the list ends in a spare group");
            let counts = step.template.similarities(simd, &cells.values, [1, cells.stride], group);
            for (run, count) in counts.into_iter().enumerate() {
                let entries = count.saturating_sub(step.vote.offset).min(TABLE as u8 - 1);
                let (low, high) = table.swizzle_dyn_within_blocks(entries).widen();
                let old = &scores[first + run].0;
                let low = low.saturating_add(i16x16::load_array_ref(simd, &old[0]));
                let high = high.saturating_add(i16x16::load_array_ref(simd, &old[1]));
                let (low_died, high_died) = (low.simd_lt(floor), high.simd_lt(floor));
                scores[kept] = Scores([*low_died.select(dead, low), *high_died.select(dead, high)]);
                starts[kept] = group[run];
                kept += usize::from((low_died & high_died).any_false() & (first + run < live));
            }
        }
        live = kept;
        if live == 0 {
            break;
        }
    }
    live
}
