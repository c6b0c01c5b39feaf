//! A boosted sum of templates that drops a window as soon as it falls behind.

use crate::dot::template::Template;
use crate::dot::window::Window;
use crate::error::{Result, ensure};
use crate::model::record::{ANY, Record};
use crate::runtime::sort_descending;

/// Entries in a vote's table: what one byte shuffle can look up.
pub const TABLE: usize = 16;
/// Integer score units in one unit of AdaBoost's sum.
pub const UNIT: f32 = 32.0;
/// How many of the templates that voted for a window give it its shape.
const SHAPE_VOTERS: usize = 5;

/// What each similarity adds to the score. A threshold is a table with two values.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    pub offset: u8,
    pub table: [i8; TABLE],
}

impl Vote {
    #[cfg(feature = "train")]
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

/// A masked template, its vote, and the cascade's test after it.
#[derive(Clone, Debug)]
pub struct WeakClassifier {
    pub template: Template,
    pub vote: Vote,
    /// The least running score that stays alive.
    pub rejection_threshold: i16,
    /// The log aspect ratio of the example that the template came from, if it came from one.
    pub log_aspect: Option<f32>,
}

#[derive(Clone, Debug)]
pub struct Cascade {
    pub window: Window,
    pub classifiers: Vec<WeakClassifier>,
    pub size_bonus: SizeBonus,
    /// Windows start on every row of cells, or every second one, and so on.
    pub row_step: usize,
}

/// A starting score for large windows. They are few, so letting more of them through costs little.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
pub struct SizeBonus {
    /// The size that gets none.
    pub from_size: f32,
    /// The score for each doubling of that size, up to three.
    pub per_octave: f32,
}

impl SizeBonus {
    pub fn score(&self, size: f32) -> i16 {
        ((size / self.from_size).log2().clamp(0.0, 3.0) * self.per_octave) as i16
    }
}

impl Cascade {
    pub fn from_record(record: &Record) -> Result<Self> {
        let (templates, [count, rows, columns]) = record.array("templates", [ANY; 3])?;
        let (window, row_step) =
            (Window::new(columns, rows, record.get("margin")?)?, record.get("row_step")?);
        ensure!(count > 0, "a cascade needs at least one template");
        ensure!((1..=4).contains(&row_step), "the row step must be 1 to 4, got {row_step}");
        let offsets = record.array("offsets", [count])?.0;
        let tables = record.array("tables", [count, TABLE])?.0.as_chunks().0;
        let thresholds = record.array("rejection_thresholds", [count])?.0;
        let log_aspects = record.array("log_aspects", [count])?.0;
        let has_aspect = record.array::<u8, 1>("has_aspect", [count])?.0;
        let classifier = |(at, cells): (usize, &[u8])| WeakClassifier {
            template: Template::new(cells, columns),
            vote: Vote { offset: offsets[at], table: tables[at] },
            rejection_threshold: thresholds[at],
            log_aspect: (has_aspect[at] != 0).then_some(log_aspects[at]),
        };
        let classifiers = templates.chunks(window.cells()).enumerate().map(classifier).collect();
        Ok(Self { window, classifiers, size_bonus: record.get("size_bonus")?, row_step })
    }

    /// The log aspect ratio of the examples whose templates gave a sample the most votes.
    pub fn log_aspect(&self, sample: &[u8]) -> Option<f32> {
        let mut voters: Vec<(f32, f32)> = (self.classifiers.iter())
            .filter_map(|classifier| {
                let log_aspect = classifier.log_aspect?;
                let vote = classifier.vote.cast(classifier.template.similarity(sample));
                (vote > 0).then_some((f32::from(vote), log_aspect))
            })
            .collect();
        sort_descending(&mut voters, |one| one.0);
        voters.truncate(SHAPE_VOTERS);
        let total: f32 = voters.iter().map(|(vote, _)| vote).sum();
        (total > 0.0)
            .then(|| voters.iter().map(|(vote, log_aspect)| vote * log_aspect / total).sum())
    }
}
