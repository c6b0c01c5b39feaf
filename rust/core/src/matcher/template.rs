//! One picture of an object, as the matcher keeps it.

use std::f64::consts::TAU;

use crate::dot::cascade::{Cascade, SizeBonus, TABLE, Vote, WeakClassifier};
use crate::dot::template::Template as Cells;
use crate::dot::window::Window;
use crate::error::{Error, Result, ensure};
use crate::matcher::edges::Points;
use crate::matcher::flats::Flats;
use crate::matcher::pose::Freedom;
use crate::matcher::shape::{Outline, Shape, View};
use crate::model::record::Record;

/// The cells tested between two chances to give up on a window: as many as a vote can count.
const CHUNK: usize = TABLE - 1;
/// A window is given up when it is this many deviations behind the pace that it needs.
const DEVIATIONS_BEHIND: f64 = 0.7;

pub struct Template {
    pub record: Record,
    pub name: String,
    pub shape: Shape,
    /// The picture's width and height.
    pub size: [f64; 2],
    /// In the picture's coordinates: the point to report, and the one that the shape is measured from.
    pub origin: [f64; 2],
    pub anchor: [f64; 2],
    /// The least turn that leaves it the same, in radians; 0 if any does.
    period: f64,
    /// The least and greatest angle that may be reported.
    angles: [f64; 2],
}

impl Template {
    pub fn from_record(record: Record) -> Result<Self> {
        record.check_finite()?;
        let (size, anchor): ([f64; 2], [f64; 2]) = (record.get("size")?, record.get("anchor")?);
        let outlines = record.parts("outlines", |part| {
            Ok(Outline {
                pixel: part.get("pixel")?,
                points: Points::pack(points(&part, "points")?),
            })
        })?;
        let (judged, hull) = (record.get("judged")?, points(&record, "hull")?.to_vec());
        ensure!(judged < outlines.len() && hull.len() > 2, "a shape needs an outline and a hull");
        let limits = record.array::<f64, 2>("freedom", [2, 2])?.0;
        let [angles, scales] = [0, 2].map(|at| [limits[at] as f32, limits[at + 1] as f32]);
        let views = views(&record)?;
        let mut sizes = views.iter().map(|view| view.scale).chain(scales);
        ensure!(sizes.all(|size| (0.01..1e5).contains(&size)), "a scale is out of range");
        let shape = Shape {
            outlines,
            judged,
            flats: Flats::pack(points(&record, "flats")?),
            hull,
            centre: [0, 1].map(|axis| (size[axis] / 2.0 - anchor[axis]) as f32),
            freedom: Freedom { angles, scales },
            views,
        };
        Ok(Self {
            name: record.get("name")?,
            shape,
            size,
            origin: record.get("origin")?,
            anchor,
            period: record.get("period")?,
            angles: record.get("angles")?,
            record,
        })
    }

    /// Of the angles that look the same, the one nearest zero within the range, if one is in it.
    pub fn reported_angle(&self, angle: f64) -> f64 {
        let period = if self.period > 0.0 { self.period } else { TAU };
        let fewest = ((self.angles[0] - 1e-6 - angle) / period).ceil();
        let most = ((self.angles[1] + 1e-6 - angle) / period).floor();
        let turns = (-angle / period).round_ties_even();
        angle + period * if fewest <= most { turns.clamp(fewest, most) } else { 0.0 }
    }
}

fn points<'a, const N: usize>(record: &'a Record, name: &str) -> Result<&'a [[f32; N]]> {
    let rows = record.rows::<f32, N>(name)?;
    ensure!(rows.as_flattened().iter().all(|value| value.abs() < 1e5), "{name} is out of range");
    Ok(rows)
}

/// A view has a row in `poses` (layer step, angle, scale), a row in `counts` (columns, rows, cells,
/// cells that must match), and its share of `cells` (row, column, bits).
fn views(record: &Record) -> Result<Vec<View>> {
    let misfit = || Error::invalid("its views do not fit together");
    let poses = record.rows::<f32, 3>("views.poses")?;
    let counts = record.array::<i64, 2>("views.counts", [poses.len(), 4])?.0.as_chunks::<4>().0;
    let mut rest = record.rows::<i64, 3>("views.cells")?;
    let mut views = Vec::new();
    for (&[step, angle, scale], counts) in poses.iter().zip(counts) {
        ensure!((0.5..1e5).contains(&step), "a step is out of range");
        ensure!(counts.iter().all(|count| (1..=1024).contains(count)), "a view is out of range");
        let [columns, rows, count, needed] = counts.map(|count| count as usize);
        let cells = rest.split_off(..count).ok_or_else(misfit)?;
        let cascade = counting_cascade(Window::new(columns, rows, 1)?, cells, needed);
        views.push(View {
            cascade: cascade.ok_or_else(misfit)?,
            step,
            angle,
            scale,
            cells: count as f32,
        });
    }
    if views.is_empty() || !rest.is_empty() { Err(misfit()) } else { Ok(views) }
}

/// Counts matching cells a chunk at a time, and stops once `needed` of them are unlikely.
fn counting_cascade(window: Window, cells: &[[i64; 3]], needed: usize) -> Option<Cascade> {
    let mut classifiers = Vec::new();
    for (index, chunk) in cells.chunks(CHUNK).enumerate() {
        let mut bytes = vec![0; window.cells()];
        for &[row, column, bits] in chunk {
            let line = bytes.chunks_mut(window.columns).nth(row.try_into().ok()?)?;
            *line.get_mut(usize::try_from(column).ok()?)? = bits.try_into().ok()?;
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
