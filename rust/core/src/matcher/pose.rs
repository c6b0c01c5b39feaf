//! Where an object lies, and the least-squares step that brings its edges onto the scene's.

use fearless_simd::{dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::matcher::edges::Octet;
use crate::matcher::evidence::Evidence;
use crate::runtime::simd::Level;

/// Takes a template's points, measured from its anchor, into the scene.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    pub anchor: [f32; 2],
    /// Radians, counter-clockwise on screen.
    pub angle: f32,
    pub scale: f32,
}

/// The angles and scales that a pose may take, each as least and greatest.
#[derive(Clone, Copy, Debug)]
pub struct Freedom {
    pub angles: [f32; 2],
    pub scales: [f32; 2],
}

impl Freedom {
    /// With room for an object that is slightly off in size. Held to the wrong size, a fit would
    /// settle on one side of the outline.
    pub fn loosened(self) -> Self {
        Self { scales: [self.scales[0] / 1.02, self.scales[1] * 1.02], ..self }
    }

    pub fn confine(self, pose: Pose) -> Pose {
        let within = |value: f32, [least, most]: [f32; 2]| value.max(least).min(most);
        Pose {
            angle: within(pose.angle, self.angles),
            scale: within(pose.scale, self.scales),
            ..pose
        }
    }
}

impl Pose {
    pub fn place(&self, [x, y]: [f32; 2]) -> [f32; 2] {
        let (sin, cos) = self.angle.sin_cos();
        [
            self.anchor[0] + self.scale * (cos * x + sin * y),
            self.anchor[1] + self.scale * (cos * y - sin * x),
        ]
    }

    /// One Gauss-Newton step. A point's weight falls away once its offset passes `spread`.
    pub fn improved(
        self,
        level: Level,
        evidence: &Evidence,
        spread: f32,
        freedom: Freedom,
    ) -> Self {
        let mut system = dispatch!(level, simd => normal_equations(simd, evidence, spread));
        // Damping holds still whatever the edges leave open, such as the angle of a circle.
        let damping = [system[0][0] + system[1][1], system[2][2] + system[3][3]];
        for (row, equation) in system.iter_mut().enumerate() {
            equation[row] += 1e-3 * damping[row / 2] + 1e-9;
        }
        if freedom.angles[0] == freedom.angles[1] {
            system[2] = [0.0, 0.0, 1.0, 0.0, 0.0];
        }
        let [x, y, turn, growth] = solve(system).map(|value| value as f32);
        freedom.confine(Self {
            anchor: [self.anchor[0] + x, self.anchor[1] + y],
            angle: self.angle + turn,
            scale: self.scale * (1.0 + growth),
        })
    }
}

/// Rows for x, y, angle and growth. The fifth column is the right-hand side.
#[simd]
fn normal_equations<S: Simd>(simd: S, evidence: &Evidence, spread: f32) -> [[f64; 5]; 4] {
    let mut sums = [[f32x8::splat(simd, 0.0); 5]; 4];
    for contact in &evidence.contacts {
        let [x, y] = Octet::pair(simd, &contact.arm);
        let [along_x, along_y] = Octet::pair(simd, &contact.normal);
        let offset = contact.offset.load(simd);
        let stray = (offset - evidence.swell) * (1.0 / spread);
        let doubt = stray * stray + 1.0;
        // A faint edge's place is less certain.
        let contrast = contact.contrast.load(simd).min(60.0) * (1.0 / 60.0);
        let weight =
            (contact.agreeing.load(simd) + contact.opposed.load(simd)) * contrast / (doubt * doubt);
        let terms =
            [along_x, along_y, along_x * y - along_y * x, along_x * x + along_y * y, offset];
        for row in 0..4 {
            for column in row..5 {
                sums[row][column] += weight * terms[row] * terms[column];
            }
        }
    }
    let total =
        |row: usize, column: usize| sums[row.min(column)][row.max(column)].iter().sum::<f32>();
    std::array::from_fn(|row| std::array::from_fn(|column| total(row, column).into()))
}

/// Gauss-Jordan elimination. The damped system is positive definite, so it needs no pivoting.
fn solve(mut system: [[f64; 5]; 4]) -> [f64; 4] {
    for pivot in 0..4 {
        let equation = system[pivot];
        for other in (0..4).filter(|other| *other != pivot) {
            let factor = system[other][pivot] / equation[pivot];
            system[other] = std::array::from_fn(|at| system[other][at] - factor * equation[at]);
        }
    }
    std::array::from_fn(|row| system[row][4] / system[row][row])
}
