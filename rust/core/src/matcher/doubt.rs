//! How much is held against a match for the part of the object that is missing.
//!
//! A whole object is convincing in any light. Most of one may be a hidden object or a chance
//! likeness, and it is the likelier to be chance the less exact, or the less, there is of what shows.

use std::ops::Add;

use crate::matcher::template::Template;

/// Clutter easily supplies most of an outline that has fewer edge points than this.
const SHORT_OUTLINE: f32 = 96.0;
/// And a smooth surface has faint edges everywhere: those whose height is under this share of
/// the template's contrast. A copy's are about 1.4 times as high.
const FAINT: f32 = 0.75;
/// A doubt of 2 takes a share of 0.9 to 0.88, and one of 0.7 to 0.58. These are the doubts for an
/// outline of half that length, for edges that are e times fainter than that, for wholly other
/// colours, and for edges that are a sample off.
const LENGTH_DOUBT: f32 = 3.0;
const FAINTNESS_DOUBT: f32 = 2.0;
const COLOUR_DOUBT: f32 = 8.0;
const MISFIT_DOUBT: f32 = 14.0;

#[derive(Clone, Copy)]
pub struct Doubt(f32);

impl Doubt {
    pub fn of_length(template: &Template) -> Self {
        let points = 8 * template.levels[template.scored_level].edges.len();
        Self(LENGTH_DOUBT * (SHORT_OUTLINE / points.max(1) as f32 - 1.0).max(0.0))
    }

    /// `contrast` is the scene's over the template's.
    pub fn of_faintness(contrast: f32) -> Self {
        Self(FAINTNESS_DOUBT * (FAINT / contrast.max(f32::EPSILON)).ln().max(0.0))
    }

    /// The square spares an object whose colours are off only where it is hidden.
    pub fn of_colour(error: f32) -> Self {
        Self(COLOUR_DOUBT * error * error)
    }

    pub fn of_misfit(samples: f32) -> Self {
        Self(MISFIT_DOUBT * samples)
    }

    /// The confidence in a match that shows this share of the object.
    pub fn confidence(self, share: f32) -> f32 {
        share * (-self.0 * (1.0 - share).powi(2)).exp()
    }
}

impl Add for Doubt {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}
