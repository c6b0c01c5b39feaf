//! A camera's calibration: its [`lens`], and where the working plane lies before it. From those
//! comes the [`rectification`] of a frame.

mod lens;
pub mod projective;
pub mod rectification;

use crate::calibration::lens::Lens;
use crate::calibration::projective::{Point, Projective};
use crate::error::{Result, ensure};
use crate::model::impl_storage;
use crate::model::record::Record;

/// A point behind the camera is put at this depth, which is far outside the frame.
const MIN_DEPTH: f64 = 1e-12;

/// Maps between a camera's pixels and positions on a plane, in units such as millimetres. Make one
/// in Python, then [`load`](Self::load) it.
#[derive(Clone)]
pub struct Calibration {
    record: Record,
    image_size: Option<[usize; 2]>,
    lens: Lens,
    /// From the plane to the camera's coordinates, in which depth is positive; and back.
    world_to_camera: Projective,
    camera_to_world: Projective,
    /// From the plane to the pixels of a rectified frame, but for a shift. It keeps shapes.
    world_to_rectified: Projective,
}

impl_storage!(@files Calibration, "calibration");

impl Calibration {
    #[doc(hidden)]
    pub fn from_record(record: Record) -> Result<Self> {
        record.check_finite()?;
        let world_to_camera = Projective(record.get("world_to_camera")?);
        let [[a, b], [c, d]]: [[f64; 2]; 2] = record.get("world_to_rectified")?;
        let world_to_rectified = Projective([[a, b, 0.0], [c, d, 0.0], [0.0, 0.0, 1.0]]);
        let camera_to_world = world_to_camera.inverse();
        ensure!(camera_to_world.is_finite(), "world_to_camera has no inverse");
        ensure!(world_to_rectified.inverse().is_finite(), "world_to_rectified has no inverse");
        Ok(Self {
            image_size: record.get("image_size")?,
            lens: Lens::from_record(&record)?,
            world_to_camera,
            camera_to_world,
            world_to_rectified,
            record,
        })
    }

    #[doc(hidden)]
    pub fn record(&self) -> Record {
        self.record.clone()
    }

    /// The width and height of the frames that it holds for, if those were given.
    pub fn image_size(&self) -> Option<[usize; 2]> {
        self.image_size
    }

    /// The point of the plane that a position in the image shows. There is none above the horizon,
    /// or so far outside the frame that the model of the lens fails.
    pub fn to_world(&self, pixel: [f64; 2]) -> Option<[f64; 2]> {
        self.on_plane(pixel).map(|(point, _)| point)
    }

    /// Where a point of the plane is seen in the image, unless it lies behind the camera.
    pub fn to_pixels(&self, world: [f64; 2]) -> Option<[f64; 2]> {
        let in_camera = self.world_to_camera.homogeneous(world);
        (in_camera[2] > 0.0).then(|| self.project(in_camera))
    }

    /// The point that a pixel shows, and its depth.
    fn on_plane(&self, pixel: Point) -> Option<(Point, f64)> {
        let [x, y, nearness] = self.camera_to_world.homogeneous(self.lens.unproject(pixel)?);
        (nearness > 0.0).then(|| ([x / nearness, y / nearness], 1.0 / nearness))
    }

    #[inline(always)]
    fn project(&self, [x, y, depth]: [f64; 3]) -> Point {
        let nearness = 1.0 / depth.max(MIN_DEPTH);
        self.lens.project([x * nearness, y * nearness])
    }
}

impl std::fmt::Debug for Calibration {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "<calibration for frames of {:?}>", self.image_size)
    }
}
