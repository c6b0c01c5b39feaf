//! The Gauss-Newton step that brings an outline's points onto the scene's edges.

use fearless_simd::{dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use crate::matcher::octet::Octet;
use crate::matcher::outline::OutlineFit;
use crate::matcher::pose::{Homography, Pose, PoseRange};
use crate::runtime::simd::Level;

/// Levenberg's damping. It holds still whatever the edges leave open, such as a circle's angle.
const DAMPING: f64 = 1e-3;
/// A lean is damped this much while a point's weight reaches half a sample, lest clutter bend the fit.
const ROUGH_LEAN_DAMPING: f64 = 0.02;
/// An edge with less contrast than this, in grey levels, is placed less surely and weighs less.
const SURE_CONTRAST: f32 = 60.0;

/// The pose after one step. A point's weight falls away once its offset passes `spread` pixels,
/// as in Geman and McClure's estimator.
pub fn improve(level: Level, pose: Pose, fit: &OutlineFit, spread: f32, range: PoseRange) -> Pose {
    let moved = |x: f32, y: f32| [pose.anchor[0] + x, pose.anchor[1] + y];
    if range.is_flat() {
        let [x, y, turn, growth] = step(level, fit, spread, range);
        return range.clamp(Pose::new(moved(x, y), pose.angle + turn, pose.scale * (1.0 + growth)));
    }
    let [x, y, turn, growth, a, b, p, q] = step(level, fit, spread, range);
    let linear = [[1.0 + growth + a, b + turn], [b - turn, 1.0 + growth - a]];
    let change = Homography { shift: [0.0; 2], linear, perspective: [-p, -q] };
    let map = change.after(Homography { shift: [0.0; 2], ..pose.homography() });
    range.clamp(Pose::of(Homography { shift: moved(x, y), ..map }, pose.angle))
}

/// The changes in x, y, angle and size; and if `N` is 8, two in stretch and two in perspective.
fn step<const N: usize>(level: Level, fit: &OutlineFit, spread: f32, range: PoseRange) -> [f32; N] {
    let (mut matrix, mut right) =
        dispatch!(level, simd => normal_equations::<_, N>(simd, fit, spread));
    // The unknowns come in pairs of one unit.
    for pair in (0..N).step_by(2) {
        let share =
            if pair >= 4 && spread > fit.spacing / 2.0 { ROUGH_LEAN_DAMPING } else { DAMPING };
        let damping = share * (matrix[pair][pair] + matrix[pair + 1][pair + 1]) + 1e-9;
        matrix[pair][pair] += damping;
        matrix[pair + 1][pair + 1] += damping;
    }
    if range.angles[0] == range.angles[1] {
        (matrix[2], right[2]) = (std::array::from_fn(|column| f64::from(column == 2)), 0.0);
    }
    solve(matrix, right).map(|value| value as f32)
}

/// The matrix and the right-hand side, for the first `N` of those unknowns.
#[simd]
fn normal_equations<S: Simd, const N: usize>(
    simd: S,
    fit: &OutlineFit,
    spread: f32,
) -> ([[f64; N]; N], [f64; N]) {
    let zero = f32x8::splat(simd, 0.0);
    let (mut matrix, mut right) = ([[zero; N]; N], [zero; N]);
    for edges in &fit.edges {
        let [x, y] = Octet::pair(simd, &edges.at);
        let [along_x, along_y] = Octet::pair(simd, &edges.normal);
        let offset = edges.offset.load(simd);
        let error = (offset - fit.dilation) * (1.0 / spread);
        let loss = error * error + 1.0;
        let sure = edges.contrast.load(simd).min(SURE_CONTRAST) * (1.0 / SURE_CONTRAST);
        let weight = (edges.same.load(simd) + edges.reversed.load(simd)) * sure / (loss * loss);
        let ([xx, xy], [yx, yy]) = ([along_x * x, along_x * y], [along_y * x, along_y * y]);
        let outwards = xx + yy;
        let terms =
            [along_x, along_y, xy - yx, outwards, xx - yy, xy + yx, outwards * x, outwards * y];
        for row in 0..N {
            right[row] += weight * terms[row] * offset;
            for column in row..N {
                matrix[row][column] += weight * terms[row] * terms[column];
            }
        }
    }
    let total = |sums: f32x8<S>| f64::from(sums.iter().sum::<f32>());
    let entry = |row: usize, column: usize| total(matrix[row.min(column)][row.max(column)]);
    (std::array::from_fn(|row| std::array::from_fn(|column| entry(row, column))), right.map(total))
}

/// Gauss-Jordan elimination. The damped system is positive definite, so it needs no pivoting.
fn solve<const N: usize>(mut matrix: [[f64; N]; N], mut right: [f64; N]) -> [f64; N] {
    for pivot in 0..N {
        let equation = matrix[pivot];
        for other in (0..N).filter(|other| *other != pivot) {
            let factor = matrix[other][pivot] / equation[pivot];
            matrix[other] = std::array::from_fn(|at| matrix[other][at] - factor * equation[at]);
            right[other] -= factor * right[pivot];
        }
    }
    std::array::from_fn(|row| right[row] / matrix[row][row])
}
