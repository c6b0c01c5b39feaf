//! What a search finds. The library owns it, so its structs can grow.

use dotboost::{Detection, Match, Rect};

/// An upright box.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct DotboostBox {
    pub x0: f32,
    pub y0: f32,
    pub x1: f32,
    pub y1: f32,
}

/// An object that a detector or a matcher found. From a detector, the fields after `angle` are 0.
#[derive(Default)]
#[repr(C)]
pub struct DotboostObject {
    /// Its upright box. A detector's is within the image, and a matcher's bounds the corners.
    pub r#box: DotboostBox,
    /// From 0 to 1.
    pub confidence: f32,
    /// For dotboost_model_class_name().
    pub class_id: usize,
    /// As x and y, clockwise: the template's own corners from its top left, or those of an oriented
    /// detector's turned box. Otherwise those of `box`.
    pub corners: [[f64; 2]; 4],
    /// Where the template's origin lies, or the middle of a detector's corners.
    pub center: [f64; 2],
    /// Degrees, counter-clockwise on screen: the template's turn, or the direction of a turned
    /// box's long side. Otherwise 0.
    pub angle: f64,
    /// The object's size over the template's.
    pub scale: f64,
    /// The map from template to scene. It counts pixel centres, as OpenCV's warpPerspective does.
    pub homography: [[f64; 3]; 3],
    /// The nearest affine map, for warpAffine.
    pub matrix: [[f64; 3]; 2],
    /// The edges' RMS misfit, in pixels.
    pub residual: f64,
    /// Which template it matched, counted in the order in which they were added.
    pub template_id: usize,
    /// Where the template's origin lies on the calibration's plane. Without one, a match has NaN.
    pub world_center: [f64; 2],
    /// Degrees from the world's x axis, counter-clockwise on screen; or likewise NaN.
    pub world_angle: f64,
}

/// The objects in one image, best first. It may outlive the model and the image.
pub struct DotboostResults(Vec<DotboostObject>);

/// The number of objects, or 0 for a null pointer.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_results_count(results: Option<&DotboostResults>) -> usize {
    results.map_or(0, |results| results.0.len())
}

/// One object, or null if there is none. It lasts as long as the results. Ask for each in turn:
/// a newer library's objects may lie further apart than your header says.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_results_get(
    results: Option<&DotboostResults>,
    index: usize,
) -> Option<&DotboostObject> {
    results?.0.get(index)
}

/// Frees results. Null is ignored.
#[unsafe(no_mangle)]
pub extern "C" fn dotboost_results_free(results: Option<Box<DotboostResults>>) {
    drop(results);
}

impl DotboostResults {
    pub(crate) fn new(found: Vec<impl Into<DotboostObject>>) -> Self {
        Self(found.into_iter().map(Into::into).collect())
    }
}

impl From<Rect> for DotboostBox {
    fn from(Rect([x0, y0, x1, y1]): Rect) -> Self {
        Self { x0, y0, x1, y1 }
    }
}

impl From<&DotboostBox> for Rect {
    fn from(sides: &DotboostBox) -> Self {
        Self([sides.x0, sides.y0, sides.x1, sides.y1])
    }
}

impl From<Detection> for DotboostObject {
    fn from(found: Detection) -> Self {
        let corners = found.corners.map(|corner| corner.map(f64::from));
        Self {
            r#box: found.rect.into(),
            confidence: found.confidence,
            class_id: found.class_id,
            corners,
            center: [0, 1].map(|axis| corners[0][axis].midpoint(corners[2][axis])),
            angle: found.angle.into(),
            ..Self::default()
        }
    }
}

impl From<Match> for DotboostObject {
    fn from(found: Match) -> Self {
        Self {
            r#box: found.rect.into(),
            confidence: found.confidence,
            class_id: found.class_id,
            corners: found.corners,
            center: found.center,
            angle: found.angle,
            scale: found.scale,
            homography: found.homography,
            matrix: found.matrix,
            residual: found.residual,
            template_id: found.template_id,
            world_center: found.world_center.unwrap_or([f64::NAN; 2]),
            world_angle: found.world_angle.unwrap_or(f64::NAN),
        }
    }
}
