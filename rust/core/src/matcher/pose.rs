//! Where an object lies in a scene, and the limits on that.

use std::f32::consts::TAU;

use fearless_simd::{f32x8, prelude::*};

use crate::runtime::simd::rounded;

/// A projective map of the plane: `point -> shift + linear * point / (1 + perspective . point)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Homography {
    pub shift: [f32; 2],
    /// Row by row.
    pub linear: [[f32; 2]; 2],
    pub perspective: [f32; 2],
}

impl Homography {
    pub const IDENTITY: Self = Self::translation([0.0; 2]);

    pub const fn translation(shift: [f32; 2]) -> Self {
        Self { shift, linear: [[1.0, 0.0], [0.0, 1.0]], perspective: [0.0; 2] }
    }

    /// A turn about a point, in radians counter-clockwise on screen.
    pub fn rotation(centre: [f32; 2], angle: f32) -> Self {
        Pose::new(centre, angle, 1.0).homography().after(Self::translation(centre.map(|at| -at)))
    }

    pub fn apply(&self, point: [f32; 2]) -> [f32; 2] {
        let depth = 1.0 + dot(self.perspective, point);
        [0, 1].map(|axis| self.shift[axis] + dot(self.linear[axis], point) / depth)
    }

    /// Where eight points go, measured from `shift`.
    #[inline(always)]
    pub fn offsets<S: Simd>(&self, [x, y]: [f32x8<S>; 2]) -> [f32x8<S>; 2] {
        let ([[a, b], [c, d]], [p, q]) = (self.linear, self.perspective);
        let flat = [x * a + y * b, x * c + y * d];
        if self.perspective == [0.0; 2] {
            return flat;
        }
        let depth = x * p + y * q + 1.0;
        [flat[0] / depth, flat[1] / depth]
    }

    /// Where eight unit normals point afterwards, at the origin.
    #[inline(always)]
    pub fn normals<S: Simd>(&self, [x, y]: [f32x8<S>; 2]) -> [f32x8<S>; 2] {
        let [[a, b], [c, d]] = self.linear;
        let [x, y] = [x * d - y * c, y * a - x * b];
        let length = (x * x + y * y).sqrt().max(f32::MIN_POSITIVE);
        [x / length, y / length]
    }

    /// The 3 x 3 matrix, row by row.
    pub fn matrix(&self) -> [[f64; 3]; 3] {
        let [p, q] = self.perspective.map(f64::from);
        let row = |axis: usize| {
            let ([a, b], shift) = (self.linear[axis].map(f64::from), f64::from(self.shift[axis]));
            [a + shift * p, b + shift * q, shift]
        };
        [row(0), row(1), [p, q, 1.0]]
    }

    fn from_matrix(matrix: [[f64; 3]; 3]) -> Self {
        let [x, y, [p, q, _]] = matrix.map(|row| row.map(|value| value / matrix[2][2]));
        Self {
            shift: [x[2] as f32, y[2] as f32],
            linear: [x, y].map(|[a, b, shift]| [(a - shift * p) as f32, (b - shift * q) as f32]),
            perspective: [p as f32, q as f32],
        }
    }

    /// The map that applies `first`, and then this one.
    pub fn after(&self, first: Self) -> Self {
        let right = first.matrix();
        let product = |row: [f64; 3]| [0, 1, 2].map(|j| (0..3).map(|k| row[k] * right[k][j]).sum());
        Self::from_matrix(self.matrix().map(product))
    }

    pub fn inverse(&self) -> Self {
        let m = self.matrix();
        let cofactor = |i: usize, j: usize| {
            let ([a, b], [c, d]) = ([(i + 1) % 3, (i + 2) % 3], [(j + 1) % 3, (j + 2) % 3]);
            m[a][c] * m[b][d] - m[a][d] * m[b][c]
        };
        Self::from_matrix([0, 1, 2].map(|row| [0, 1, 2].map(|column| cofactor(column, row))))
    }
}

fn dot(a: [f32; 2], b: [f32; 2]) -> f32 {
    a[0] * b[0] + a[1] * b[1]
}

pub fn distance(a: [f32; 2], b: [f32; 2]) -> f32 {
    length([a[0] - b[0], a[1] - b[1]])
}

/// Much quicker than `hypot`, which guards against an overflow that cannot happen here.
pub fn length(vector: [f32; 2]) -> f32 {
    dot(vector, vector).sqrt()
}

/// Takes a template's points, measured from its anchor, into the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub anchor: [f32; 2],
    /// Radians, counter-clockwise on screen.
    pub angle: f32,
    pub scale: f32,
    /// How a part that leans is foreshortened, after it is turned. The length is half of what it
    /// loses, and the direction is twice that of the axis that keeps its size.
    pub stretch: [f32; 2],
    /// As in a [`Homography`].
    pub perspective: [f32; 2],
}

impl Pose {
    pub fn new(anchor: [f32; 2], angle: f32, scale: f32) -> Self {
        Self { anchor, angle, scale, stretch: [0.0; 2], perspective: [0.0; 2] }
    }

    /// By polar decomposition. Of the angles that are whole turns apart, it takes that nearest `near`.
    pub fn of(map: Homography, near: f32) -> Self {
        let [[a, b], [c, d]] = map.linear;
        let (turning, mirroring) = ([(a + d) / 2.0, (b - c) / 2.0], [(a - d) / 2.0, (b + c) / 2.0]);
        let (angle, scale) = (turning[1].atan2(turning[0]), length(turning) + length(mirroring));
        let (sin, cos) = angle.sin_cos();
        Self {
            anchor: map.shift,
            angle: angle + TAU * ((near - angle) / TAU).round(),
            scale,
            stretch: [[cos, sin], [-sin, cos]].map(|row| dot(row, mirroring) / scale),
            perspective: map.perspective,
        }
    }

    fn is_flat(&self) -> bool {
        [self.stretch, self.perspective] == [[0.0; 2]; 2]
    }

    pub fn homography(&self) -> Homography {
        let (sin, cos) = self.angle.sin_cos();
        let (sin, cos) = (self.scale * sin, self.scale * cos);
        let ([a, b], kept) = (self.stretch, 1.0 - length(self.stretch));
        let linear =
            [[kept + a, b], [b, kept - a]].map(|[x, y]| [x * cos - y * sin, x * sin + y * cos]);
        Homography { shift: self.anchor, linear, perspective: self.perspective }
    }

    /// The most that position, angle, scale or lean moves a point at `radius`, from this pose to another.
    pub fn distance(self, other: Self, radius: f32) -> f32 {
        let [x, y] = [0, 1].map(|axis| other.anchor[axis] - self.anchor[axis]);
        let at_rim = [(other.angle - self.angle) * self.scale, other.scale - self.scale];
        let lean = distance(self.stretch, other.stretch)
            + distance(self.perspective, other.perspective) * radius;
        [x, y, at_rim[0] * radius, at_rim[1] * radius, lean * self.scale * radius]
            .iter()
            .fold(0.0, |most, by| by.abs().max(most))
    }

    /// Whether that distance is under `reach`.
    pub fn is_near(self, other: Self, radius: f32, reach: f32) -> bool {
        let [x, y] = [0, 1].map(|axis| (other.anchor[axis] - self.anchor[axis]).abs());
        let turn = (other.angle - self.angle).abs() * self.scale * radius;
        (x < reach) & (y < reach) & (turn < reach) && self.distance(other, radius) < reach
    }

    /// How far a point at a distance of one moves as this pose turns to another's angle, the short way.
    pub fn turn_to(self, other: Self) -> f32 {
        let turns = (other.angle - self.angle) / TAU;
        (turns - rounded(turns) as f32).abs() * TAU * self.scale
    }

    /// The pose of the object after a turn about a point of its own.
    pub fn turned(self, centre: [f32; 2], angle: f32) -> Self {
        let (map, angle) =
            (self.homography().after(Homography::rotation(centre, angle)), self.angle + angle);
        if self.is_flat() {
            Self { anchor: map.shift, angle, ..self }
        } else {
            Self { angle, ..Self::of(map, angle) }
        }
    }
}

/// The angles and scales that a pose may take, each as least and greatest.
#[derive(Clone, Copy, Debug)]
pub struct PoseRange {
    pub angles: [f32; 2],
    pub scales: [f32; 2],
    /// The greatest lengths of its stretch and its perspective.
    pub lean: [f32; 2],
}

impl PoseRange {
    /// An object may be this many times larger or smaller than the range allows. Held to the
    /// wrong size, a fit would settle on one side of the outline.
    const SCALE_SLACK: f32 = 1.02;
    /// And this many if it leans, which brings its middle nearer or takes it further.
    const LEANING_SCALE_SLACK: f32 = 1.08;

    /// For an object that faces the camera.
    pub fn flat(angles: [f32; 2], scales: [f32; 2]) -> Self {
        Self { angles, scales, lean: [0.0; 2] }
    }

    pub fn is_flat(&self) -> bool {
        self.lean == [0.0; 2]
    }

    /// The range that a fit moves in.
    pub fn with_slack(self) -> Self {
        let [least, most] = self.scales;
        let slack = if self.is_flat() { Self::SCALE_SLACK } else { Self::LEANING_SCALE_SLACK };
        Self { scales: [least / slack, most * slack], ..self }
    }

    pub fn clamp(self, pose: Pose) -> Pose {
        let within = |value: f32, [least, most]: [f32; 2]| value.max(least).min(most);
        let at_most = |vector: [f32; 2], most: f32| {
            vector
                .map(|part| if length(vector) > most { part * most / length(vector) } else { part })
        };
        Pose {
            stretch: at_most(pose.stretch, self.lean[0]),
            perspective: at_most(pose.perspective, self.lean[1]),
            angle: within(pose.angle, self.angles),
            scale: within(pose.scale, self.scales),
            ..pose
        }
    }
}
