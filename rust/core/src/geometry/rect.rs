//! Upright boxes.

use crate::error::{Result, ensure};

/// An upright box as `[x0, y0, x1, y1]`, counting pixel edges from the image's top left corner.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Rect(pub [f32; 4]);

impl Rect {
    /// The box with this centre, width and height.
    pub fn around([x, y]: [f32; 2], [width, height]: [f32; 2]) -> Self {
        Self([x - width / 2.0, y - height / 2.0, x + width / 2.0, y + height / 2.0])
    }

    pub(crate) fn of_image([width, height]: [usize; 2]) -> Self {
        Self([0.0, 0.0, width as f32, height as f32])
    }

    /// The width and height.
    pub fn sides(&self) -> [f32; 2] {
        [self.0[2] - self.0[0], self.0[3] - self.0[1]]
    }

    /// The middle, as x and y.
    pub fn centre(&self) -> [f32; 2] {
        [(self.0[0] + self.0[2]) / 2.0, (self.0[1] + self.0[3]) / 2.0]
    }

    /// The width times the height.
    pub fn area(&self) -> f32 {
        self.sides().iter().product()
    }

    /// The square root of the area.
    pub fn size(&self) -> f32 {
        self.area().abs().sqrt()
    }

    /// The part inside an image of this width and height.
    pub fn clipped(&self, size: [usize; 2]) -> Self {
        Self(std::array::from_fn(|side| self.0[side].clamp(0.0, size[side % 2] as f32)))
    }

    /// The box moved by x and y.
    pub fn shifted(&self, by: [f32; 2]) -> Self {
        Self(std::array::from_fn(|side| self.0[side] + by[side % 2]))
    }

    /// A caller's region, as the whole pixels of an image that it touches.
    pub(crate) fn pixel_region(&self, size: [usize; 2]) -> Result<[usize; 4]> {
        let Self([x0, y0, x1, y1]) = self.clipped(size);
        ensure!(
            x0 < x1 && y0 < y1,
            "region must be x0, y0, x1, y1, in that order and within {} x {}, got {:?}",
            size[0],
            size[1],
            self.0
        );
        let sides = [x0.floor(), y0.floor(), x1.ceil(), y1.ceil()];
        Ok(std::array::from_fn(|side| (sides[side] as usize).min(size[side % 2] - 1 + side / 2)))
    }

    /// The area of the intersection with another box, over that of their union.
    pub fn iou(&self, other: &Self) -> f32 {
        let shared = self.intersection(other);
        shared / (self.area() + other.area() - shared)
    }

    /// The area that it shares with another box.
    pub fn intersection(&self, other: &Self) -> f32 {
        let shared = |axis: usize| {
            (self.0[axis + 2].min(other.0[axis + 2]) - self.0[axis].max(other.0[axis])).max(0.0)
        };
        shared(0) * shared(1)
    }
}
