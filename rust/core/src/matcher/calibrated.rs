//! Matching through a calibration: search the rectified frame, then take the results back.

use crate::calibration::Calibration;
use crate::calibration::projective::Projective;
use crate::calibration::rectification::Rectification;
use crate::error::Result;
use crate::image::pixels::Pixels;
use crate::image::view::{Image, PixelFormat};
use crate::matcher::result::{bounds, nearest_affine};
use crate::matcher::{Match, MatchOptions, Matcher, Region, region};

/// The frame's pixels and its region's mask, each before and after rectification.
#[derive(Default)]
struct Buffers([Vec<u8>; 4]);

pub fn find(
    matcher: &Matcher,
    calibration: &Calibration,
    image: &Image,
    options: &MatchOptions,
) -> Result<Vec<Match>> {
    let (level, size) = (matcher.workspace.level, [image.width(), image.height()]);
    let rectification = Rectification::new(calibration, size)?;
    let found = matcher.workspace.with_scratch(|Buffers([frame, scene, mask, area]): &mut _| {
        let region = match options.region {
            Some(region) => {
                region::fill_mask(region, size, mask)?;
                // Between bytes of 0 and 1, interpolation rounds to the nearer.
                let mask = rectification.apply(level, Pixels::packed(mask, size, 1), area)?;
                Some(Region::Mask(mask.bytes))
            }
            None => None,
        };
        let scene = rectification.apply(level, image.to_pixels(level, None, frame)?, scene)?;
        let format = if scene.channels == 1 { PixelFormat::Grey } else { PixelFormat::Bgr };
        let scene = Image::new(scene.bytes, scene.width, scene.height, format)?;
        matcher.find(&scene, &MatchOptions { region, calibration: None, ..*options })
    })?;
    let size = |one: &Match| matcher.templates[one.template_id].0.size.map(f64::from);
    Ok(found.iter().map(|one| in_frame(one, size(one), &rectification)).collect())
}

/// A match in the rectified frame, as one in the camera's own. `size` is its template's.
fn in_frame(found: &Match, size: [f64; 2], rectification: &Rectification) -> Match {
    let corners = found.corners.map(|corner| rectification.to_frame(corner));
    // The matrices count pixel centres, and all else counts edges.
    let (to_edges, to_centres) = (Projective::translation([0.5; 2]), |at: f64| at - 0.5);
    let rectified = to_edges.after(&Projective(found.homography));
    let place = |point| rectification.to_frame(rectified.apply(point)).map(to_centres);
    let through_corners = Projective::from_box(size, corners.map(|corner| corner.map(to_centres)));
    let Projective(rows) = through_corners.after(&to_edges);
    Match {
        rect: bounds(&corners),
        center: rectification.to_frame(found.center),
        corners,
        homography: rows.map(|row| row.map(|value| value / rows[2][2])),
        matrix: nearest_affine(place, size),
        world_center: Some(rectification.to_world(found.center)),
        world_angle: Some(rectification.world_angle(found.angle)),
        ..*found
    }
}
