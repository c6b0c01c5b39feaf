//! Running a cascade at every position of a map of cells.
//!
//! The map is read in blocks of 32 neighbouring windows:
//!
//! ```text
//! for each template:
//!     for each block that still has a live window:
//!         score += table[similarity - offset];  the window is rejected if its score is under a threshold
//! ```
//!
//! Most blocks soon hold only a few live windows. Those windows' cells are then gathered into full
//! blocks, on which the remaining templates run. The result does not depend on when that happens.

use fearless_simd::{dispatch, i8x16, i8x64, i16x32, prelude::*, u8x16};
use fearless_simd_macros::simd;

use crate::dot::cascade::{Cascade, TABLE, WeakClassifier};
use crate::dot::template::{BATCH, GROUP, Similarities};
use crate::dot::window::Window;
use crate::image::raster::{LANES, Raster};
use crate::runtime::Workspace;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::{inlined, load, store};

const DEAD: i16 = i16::MIN;
/// Gathering transposes squares of this many windows by this many cells.
const SQUARE: usize = 16;
/// The most cells of a window that is gathered. A batch of larger ones would not stay in cache.
const MOST_GATHERED: usize = 1024;
/// What it costs to gather 16 cells of one window, in tests of one cell of one block.
const GATHER_COST: f32 = 1.6;
/// The same to test one cell of one gathered window.
const GATHERED_TEST_COST: f32 = 0.014;
/// About the share of the live blocks that a later template still has to test.
const LASTING_BLOCKS: f32 = 0.5;

/// A window that passed every classifier: its first cell and its score.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Survivor {
    pub first: [usize; 2],
    pub score: i16,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Scores([i16; LANES]);

#[derive(Default)]
struct Scratch {
    /// Where each block starts in the map, and its scores. Both end in one spare group.
    starts: Vec<usize>,
    scores: Vec<Scores>,
    /// Where each live window starts, and its score.
    windows: Vec<(usize, i16)>,
    /// A batch of windows, by row, column, then window.
    gathered: Buffer<u8>,
}

impl Cascade {
    /// The survivors among the windows in a map of cells whose first row is below `rows`.
    /// Every window starts with the score `start`.
    pub fn scan(
        &self,
        workspace: &Workspace,
        cells: &Raster<u8>,
        rows: usize,
        start: i16,
    ) -> Vec<Survivor> {
        let columns = (cells.width + 1).saturating_sub(self.window.columns);
        let rows = rows.min((cells.height + 1).saturating_sub(self.window.rows));
        workspace.with_scratch(|scratch: &mut Scratch| {
            let Scratch { starts, scores, windows, gathered } = scratch;
            starts.clear();
            for y in (0..rows).step_by(self.row_step) {
                starts.extend((0..columns).step_by(LANES).map(|x| y * cells.stride + x));
            }
            let blocks = starts.len();
            starts.resize(blocks + GROUP, 0);
            scores.clear();
            scores.resize(blocks + GROUP, Scores([start; LANES]));
            if !columns.is_multiple_of(LANES) {
                for last in scores[..blocks].iter_mut().rev().step_by(columns.div_ceil(LANES)) {
                    last.0[columns % LANES..].fill(DEAD);
                }
            }
            dispatch!(workspace.level, simd => {
                let rest = test_blocks(simd, self, cells, (starts, scores), windows);
                for batch in windows.chunks_mut(BATCH).filter(|_| !rest.is_empty()) {
                    let gathered = gathered.leading(BATCH * padded_cells(self.window));
                    gather(simd, self.window, cells, batch, gathered);
                    test_gathered(simd, self.window, rest, gathered, batch);
                }
            });
            let live = windows.iter().filter(|(_, score)| *score != DEAD);
            let first = |start: usize| [start % cells.stride, start / cells.stride];
            live.map(|&(start, score)| Survivor { first: first(start), score }).collect()
        })
    }
}

/// The cells of a gathered window, whose rows are padded to whole squares.
fn padded_cells(window: Window) -> usize {
    window.columns.next_multiple_of(SQUARE) * window.rows
}

/// Adds a classifier's votes to the scores of a group of blocks, and counts each one's live windows.
#[inline(always)]
fn vote<S: Simd>(
    simd: S,
    classifier: &WeakClassifier,
    similarities: Similarities<S>,
    scores: &[Scores; GROUP],
) -> [(Scores, usize); GROUP] {
    let table = i8x64::block_splat(i8x16::load_array(simd, classifier.vote.table));
    // No single vote lifts a dead window to this threshold.
    let threshold = classifier.rejection_threshold.max(DEAD + 128);
    let votes = inlined!(|pair: usize| {
        let entries = similarities[pair].saturating_sub(classifier.vote.offset);
        table.swizzle_dyn_within_blocks(entries.min(TABLE as u8 - 1)).widen()
    });
    let add = inlined!(|block: usize, votes: i16x32<S>| {
        let sums = votes.saturating_add(i16x32::load_array_ref(simd, &scores[block].0));
        let died = sums.simd_lt(threshold);
        let live = LANES - died.to_bitmask().count_ones() as usize;
        (Scores(*died.select(i16x32::splat(simd, DEAD), sums)), live)
    });
    let (first, second) = (votes(0), votes(1));
    [add(0, first.0), add(1, first.1), add(2, second.0), add(3, second.1)]
}

/// Runs classifiers on the blocks until gathering is cheaper, and lists the windows still alive.
/// Returns the classifiers that are left.
#[simd]
fn test_blocks<'a, S: Simd>(
    simd: S,
    cascade: &'a Cascade,
    cells: &Raster<u8>,
    (starts, scores): (&mut [usize], &mut [Scores]),
    windows: &mut Vec<(usize, i16)>,
) -> &'a [WeakClassifier] {
    let mut rest = &cascade.classifiers[..];
    let mut tests_left: usize = rest.iter().map(|classifier| classifier.template.cells()).sum();
    let mut blocks = starts.len() - GROUP;
    let (mut alive, mut dying) = (blocks * LANES, f32::INFINITY);
    let padded = padded_cells(cascade.window);
    while let Some((classifier, later)) = rest.split_first() {
        // Gather if that is cheaper than going on to the end, and than first trying one more template.
        let gathering =
            (padded / SQUARE) as f32 * GATHER_COST + tests_left as f32 * GATHERED_TEST_COST;
        let worthwhile = padded <= MOST_GATHERED
            && alive as f32 * gathering < LASTING_BLOCKS * (blocks * tests_left) as f32
            && dying * gathering < (blocks * classifier.template.cells()) as f32;
        if worthwhile || blocks == 0 {
            break;
        }
        let (mut kept, before) = (0, std::mem::take(&mut alive));
        for first in (0..blocks).step_by(GROUP) {
            let group = *starts[first..].first_chunk().expect("the list ends in a spare group");
            let (template, steps) = (&classifier.template, [1, cells.stride]);
            let counts = template.similarities::<S, false>(simd, &cells.values, steps, group);
            let old = scores[first..].first_chunk().expect("the list ends in a spare group");
            for (run, (new, live)) in vote(simd, classifier, counts, old).into_iter().enumerate() {
                let live = if first + run < blocks { live } else { 0 };
                (scores[kept], starts[kept]) = (new, group[run]);
                (kept, alive) = (kept + usize::from(live > 0), alive + live);
            }
        }
        // Some templates reject few windows, so the last one alone says little about the next.
        let died = (before - alive) as f32;
        dying = if dying.is_finite() { (dying / 2.0 + died) / 2.0 } else { died };
        (blocks, rest, tests_left) = (kept, later, tests_left - classifier.template.cells());
    }
    windows.clear();
    for (start, scores) in starts.iter().zip(&scores[..blocks]) {
        let mut live = i16x32::load_array_ref(simd, &scores.0).simd_gt(DEAD).to_bitmask();
        while live != 0 {
            let lane = live.trailing_zeros() as usize % LANES;
            windows.push((start + lane, scores.0[lane]));
            live &= live - 1;
        }
    }
    rest
}

/// Copies the cells of a batch of windows, so that each cell of them all lies in one run.
#[simd]
fn gather<S: Simd>(
    simd: S,
    window: Window,
    cells: &Raster<u8>,
    batch: &[(usize, i16)],
    out: &mut [u8],
) {
    let across = window.columns.div_ceil(SQUARE);
    let reach = (window.rows - 1) * cells.stride + across * SQUARE;
    for (first, some) in (0..).step_by(SQUARE).zip(batch.chunks(SQUARE)) {
        let mut sources = [&cells.values[..reach]; SQUARE];
        for (source, (start, _)) in sources.iter_mut().zip(some) {
            *source = &cells.values[*start..][..reach];
        }
        let mut outs = out.as_chunks_mut::<{ SQUARE * BATCH }>().0.iter_mut();
        for row in 0..window.rows {
            for (column, out) in (0..across).zip(&mut outs) {
                let mut lines = [u8x16::splat(simd, 0); SQUARE];
                for (line, source) in lines.iter_mut().zip(sources) {
                    *line = load(simd, &source[..reach], row * cells.stride + column * SQUARE);
                }
                // Four perfect shuffles transpose the square.
                let shuffled = inlined!(|lines: [u8x16<S>; SQUARE]| {
                    let mut out = lines;
                    for at in 0..SQUARE / 2 {
                        (out[2 * at], out[2 * at + 1]) =
                            lines[at].interleave(lines[at + SQUARE / 2]);
                    }
                    out
                });
                for (at, line) in shuffled(shuffled(shuffled(shuffled(lines)))).iter().enumerate() {
                    store(*line, out, at * BATCH + first % BATCH / SQUARE * SQUARE);
                }
            }
        }
    }
}

/// Runs the classifiers on a gathered batch, and updates its scores.
#[simd]
fn test_gathered<S: Simd>(
    simd: S,
    window: Window,
    classifiers: &[WeakClassifier],
    gathered: &[u8],
    batch: &mut [(usize, i16)],
) {
    let mut scores = [Scores([DEAD; LANES]); GROUP];
    for (at, (_, score)) in batch.iter().enumerate() {
        scores[at / LANES].0[at % LANES] = *score;
    }
    let steps = [BATCH, BATCH * window.columns.next_multiple_of(SQUARE)];
    let starts = std::array::from_fn(|run| run * LANES);
    for classifier in classifiers {
        let counts = classifier.template.similarities::<S, true>(simd, gathered, steps, starts);
        let mut alive = 0;
        for (run, (new, live)) in vote(simd, classifier, counts, &scores).into_iter().enumerate() {
            (scores[run], alive) = (new, alive + live);
        }
        if alive == 0 {
            break;
        }
    }
    for (at, (_, score)) in batch.iter_mut().enumerate() {
        *score = scores[at / LANES].0[at % LANES];
    }
}
