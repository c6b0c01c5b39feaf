//! Searching only a part of an image.

use crate::error::{Result, ensure};
use crate::geometry::Rect;
use crate::matcher::candidates::Target;
use crate::runtime::grow;

/// Pixels around an object that fitting its edges may read.
const EDGE_MARGIN: usize = 8;

/// A part of an image.
#[derive(Clone, Copy, Debug)]
pub enum Region<'a> {
    /// A box.
    Rect(Rect),
    /// One byte for each pixel of the image, row by row. Those that are not zero are in the region.
    Mask(&'a [u8]),
}

/// The part of the image within a template's reach of a region. Fills the region's mask there.
pub fn around(
    targets: &[Target],
    region: Region,
    size: [usize; 2],
    mask: &mut Vec<u8>,
) -> Result<[usize; 4]> {
    let bounds = checked_bounds(region, size)?;
    let radius = |own: &Target| {
        own.template.size[0].hypot(own.template.size[1]) / 2.0 * own.limits.reported.scales[1]
    };
    let reach = targets.iter().map(|own| radius(own) as u32).max().unwrap_or(0);
    let reach = (reach as usize).saturating_add(EDGE_MARGIN);
    let [x0, y0] = [0, 1].map(|axis| bounds[axis].saturating_sub(reach));
    let [x1, y1] = [0, 1].map(|axis| bounds[axis + 2].saturating_add(reach).min(size[axis]));
    fill_part(region, size, bounds, [x0, y0, x1, y1], mask)?;
    Ok([x0, y0, x1, y1])
}

/// Fills a region's mask for the whole image: 1 in the region, and 0 elsewhere.
pub fn fill_mask(region: Region, size: [usize; 2], mask: &mut Vec<u8>) -> Result<()> {
    fill_part(region, size, checked_bounds(region, size)?, [0, 0, size[0], size[1]], mask)
}

/// The same for a part of the image that holds the region's bounds.
fn fill_part(
    region: Region,
    size: [usize; 2],
    bounds: [usize; 4],
    [x0, y0, x1, y1]: [usize; 4],
    mask: &mut Vec<u8>,
) -> Result<()> {
    mask.clear();
    grow(mask, (x1 - x0) * (y1 - y0))?;
    for y in bounds[1]..bounds[3] {
        let row = &mut mask[(y - y0) * (x1 - x0)..][bounds[0] - x0..bounds[2] - x0];
        match region {
            Region::Rect(_) => row.fill(1),
            Region::Mask(given) => {
                let given = &given[y * size[0] + bounds[0]..];
                row.iter_mut().zip(given).for_each(|(own, given)| *own = u8::from(*given != 0));
            }
        }
    }
    Ok(())
}

fn checked_bounds(region: Region, size: [usize; 2]) -> Result<[usize; 4]> {
    match region {
        Region::Rect(rect) => rect.pixel_region(size),
        Region::Mask(given) => {
            let (expected, actual) = (size[0] * size[1], given.len());
            ensure!(expected == actual, "a region's mask needs {expected} bytes, got {actual}");
            Ok(mask_bounds(given, size[0]).unwrap_or([0, 0, 1, 1]))
        }
    }
}

/// The bounds of the bytes that are not zero, if there are any.
fn mask_bounds(mask: &[u8], width: usize) -> Option<[usize; 4]> {
    let rows = mask.chunks(width).enumerate().filter_map(|(y, row)| {
        let is_set = |byte: &u8| *byte != 0;
        Some([row.iter().position(is_set)?, y, row.iter().rposition(is_set)? + 1, y + 1])
    });
    rows.reduce(|a, b| [a[0].min(b[0]), a[1], a[2].max(b[2]), b[3]])
}
