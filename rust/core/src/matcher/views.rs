//! A template at each angle and scale, as cascades for the coarse search.

use crate::dot::cascade::{Cascade, SizeBonus, TABLE, Vote, WeakClassifier};
use crate::dot::template::Template as Cells;
use crate::dot::window::Window;
use crate::error::{Error, Result, ensure};
use crate::matcher::pose::{Pose, length};
use crate::model::record::Record;

/// The cells tested between two chances to give up on a window: as many as a vote can count.
const CHUNK: usize = TABLE - 1;
/// A window is given up when it is this many deviations behind the pace that it needs.
const DEVIATIONS_BEHIND: f64 = 0.7;

pub struct View {
    pub cascade: Cascade,
    /// The size of the pixels of the layer that it is scanned on.
    pub step: f32,
    /// The template's pose about its anchor, and where that lies from the window's centre, in cells.
    pub pose: Pose,
    pub offset: [f32; 2],
    pub cells: f32,
}

/// A view has a row in `poses` (layer step, angle, scale), a row in `counts` (columns, rows, cells,
/// cells that must match), and its share of `cells` (row, column, bits). If the template may lean,
/// it has a row in `stretches` too.
pub fn views(record: &Record) -> Result<Vec<View>> {
    let misfit = || Error::invalid("its views do not fit together");
    let poses = record.rows::<f32, 3>("poses")?;
    let counts = record.array::<i64, 2>("counts", [poses.len(), 4])?.0.as_chunks::<4>().0;
    let mut rest = record.rows::<i64, 3>("cells")?;
    let leans = record.arrays.contains_key("stretches");
    let stretches = if leans { record.rows::<f32, 2>("stretches")? } else { &[] };
    ensure!(stretches.iter().all(|stretch| length(*stretch) < 0.5), "a stretch is out of range");
    let mut views = Vec::new();
    for (&[step, angle, scale], counts) in poses.iter().zip(counts) {
        ensure!((0.5..1e5).contains(&step), "a step is out of range");
        ensure!((0.01..100.0).contains(&scale), "a scale is out of range");
        ensure!(counts.iter().all(|count| (1..=1024).contains(count)), "a view is out of range");
        let [.., count, needed] = counts.map(|count| count as usize);
        let cells = rest.split_off(..count).ok_or_else(misfit)?;
        let within = |cell: &[i64; 3]| {
            (0..counts[1]).contains(&cell[0]) && (0..counts[0]).contains(&cell[1])
        };
        ensure!(cells.iter().all(within), "a cell lies outside its view");
        // The scan keeps a window mostly within the image, so it must hold no more than the cells.
        let [[top, bottom], [left, right]] = [0, 1].map(|axis| {
            let each = cells.iter().map(|cell| cell[axis]);
            [each.clone().fold(i64::MAX, i64::min) - 1, each.fold(0, i64::max) + 2]
        });
        let window = Window::new((right - left) as usize, (bottom - top) as usize, 1)?;
        let cascade = counting_cascade(window, [top, left], cells, needed);
        let stretch = stretches.get(views.len()).copied().unwrap_or_default();
        views.push(View {
            cascade: cascade.ok_or_else(misfit)?,
            step,
            pose: Pose { stretch, ..Pose::new([0.0; 2], angle, scale) },
            offset: [counts[0] - left - right, counts[1] - top - bottom]
                .map(|twice| twice as f32 / 2.0),
            cells: count as f32,
        });
    }
    if views.is_empty() || !rest.is_empty() { Err(misfit()) } else { Ok(views) }
}

/// Counts matching cells a chunk at a time, and stops once `needed` of them are unlikely. The
/// window starts at the row `top` and the column `left` of the cells.
fn counting_cascade(
    window: Window,
    [top, left]: [i64; 2],
    cells: &[[i64; 3]],
    needed: usize,
) -> Option<Cascade> {
    let mut classifiers = Vec::new();
    for (index, chunk) in cells.chunks(CHUNK).enumerate() {
        let mut bytes = vec![0; window.cells()];
        for &[row, column, bits] in chunk {
            bytes[(row - top) as usize * window.columns + (column - left) as usize] =
                bits.try_into().ok()?;
        }
        let tested = (index * CHUNK + chunk.len()) as f64;
        let share = tested / cells.len() as f64;
        let least = needed as f64 * share - DEVIATIONS_BEHIND * (tested * (1.0 - share)).sqrt();
        classifiers.push(WeakClassifier {
            template: Cells::new(&bytes, window.columns),
            vote: Vote { offset: 0, table: std::array::from_fn(|count| count as i8) },
            rejection_threshold: least.ceil() as i16,
            log_aspect: None,
        });
    }
    let size_bonus = SizeBonus { from_size: 1.0, per_octave: 0.0 };
    Some(Cascade { window, classifiers, size_bonus, row_step: 1 })
}
