//! A pinhole camera with Brown-Conrady distortion, as OpenCV models it.
//!
//! A ray is named by where it meets the plane at depth 1, in front of an ideal pinhole.

use crate::calibration::projective::Point;
use crate::error::{Result, ensure};
use crate::model::record::Record;

/// The polynomial holds while it keeps this share of the magnification at the centre. Further out
/// it soon folds back, and would send two rays to one pixel.
const MIN_MAGNIFICATION: f64 = 0.05;
/// That radius is looked for in these steps, out to a ray 76 degrees off the axis.
const RADIUS_STEP: f64 = 0.002;
const MAX_RADIUS: f64 = 4.0;
/// Newton's method needs about five steps to come within this share of a ray's size.
const CONVERGED: f64 = 1e-12;
const MAX_STEPS: usize = 50;
/// The change of a ray by which derivatives are taken.
const DELTA: f64 = 1e-7;

#[derive(Clone, Copy)]
pub struct Lens {
    /// Both in pixels.
    focal_length: [f64; 2],
    principal_point: Point,
    /// OpenCV's k1, k2, p1, p2 and k3.
    distortion: [f64; 5],
    /// The squared radius out to which the polynomial holds.
    reach: f64,
}

impl Lens {
    pub fn from_record(record: &Record) -> Result<Self> {
        let focal_length: [f64; 2] = record.get("focal_length")?;
        ensure!(focal_length.iter().all(|length| *length > 0.0), "focal_length must be above 0");
        let distortion @ [k1, k2, _, _, k3]: [f64; 5] = record.get("distortion")?;
        let magnification = |r2: f64| 1.0 + r2 * (3.0 * k1 + r2 * (5.0 * k2 + r2 * 7.0 * k3));
        let reach = (1..=(MAX_RADIUS / RADIUS_STEP) as u32)
            .map(|step| (f64::from(step) * RADIUS_STEP).powi(2))
            .find(|r2| magnification(*r2) < MIN_MAGNIFICATION)
            .unwrap_or(f64::INFINITY);
        Ok(Self {
            focal_length,
            principal_point: record.get("principal_point")?,
            distortion,
            reach,
        })
    }

    /// The pixel that a ray falls on. Beyond the polynomial's reach, the radial factor stays fixed.
    #[inline(always)]
    pub fn project(&self, ray: Point) -> Point {
        let ([x, y], [fx, fy], [cx, cy]) =
            (self.distort(ray), self.focal_length, self.principal_point);
        [x * fx + cx, y * fy + cy]
    }

    /// The ray that falls on a pixel, if one within the polynomial's reach does.
    pub fn unproject(&self, pixel: Point) -> Option<Point> {
        let goal = [0, 1].map(|at| (pixel[at] - self.principal_point[at]) / self.focal_length[at]);
        let [mut x, mut y] = goal;
        for _ in 0..MAX_STEPS {
            let [u, v] = self.distort([x, y]);
            let [du, dv] = [goal[0] - u, goal[1] - v];
            if du.abs() + dv.abs() <= CONVERGED * (1.0 + x.abs() + y.abs()) {
                return (x * x + y * y <= self.reach).then_some([x, y]);
            }
            let [[a, c], [b, d]] = [[x + DELTA, y], [x, y + DELTA]]
                .map(|near| self.distort(near))
                .map(|near| [(near[0] - u) / DELTA, (near[1] - v) / DELTA]);
            x += (d * du - b * dv) / (a * d - b * c);
            y += (a * dv - c * du) / (a * d - b * c);
        }
        None
    }

    #[inline(always)]
    fn distort(&self, [x, y]: Point) -> Point {
        let [k1, k2, p1, p2, k3] = self.distortion;
        let r2 = (x * x + y * y).min(self.reach);
        let radial = 1.0 + r2 * (k1 + r2 * (k2 + r2 * k3));
        let shared = radial + 2.0 * (p1 * y + p2 * x);
        [x * shared + p2 * r2, y * shared + p1 * r2]
    }
}
