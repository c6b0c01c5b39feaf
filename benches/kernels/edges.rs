use criterion::Criterion;
use dotboost::internals::matcher::edges::{EdgePoints, Probe, find_edges};
use dotboost::internals::matcher::least_squares::improve;
use dotboost::internals::matcher::outline::OutlineFit;
use dotboost::internals::matcher::pose::{Pose, PoseRange};
use dotboost::internals::matcher::scene::Scene;
use dotboost::internals::runtime::simd::Level;

use crate::{inputs, time};

const COUNT: usize = 320;

pub fn bench(criterion: &mut Criterion) {
    let circle = (0..COUNT).map(|index| (index as f32).sin_cos());
    let rows: Vec<_> =
        circle.map(|(y, x)| [50.0 * x, 50.0 * y, x, y, 1.0, 50.0, 1.0, 1.0, 1.0, 1.0]).collect();
    let (points, pose) = (EdgePoints::pack(&rows), Pose::new([300.0, 200.0], 0.3, 1.0));
    let scene = Scene::new(Level::new(), inputs::frame(), None, true);
    let find = |level, probe| {
        find_edges(&Scene { level, ..scene }, &points, &pose.homography(), 1.0, probe)
    };
    for probe in [Probe::Wide, Probe::Subpixel] {
        time(criterion, &format!("find edges, {probe:?}"), COUNT, |level| find(level, probe));
    }
    let outline =
        OutlineFit::new(&points, find(Level::new(), Probe::Narrow), pose.anchor, 1.0, false);
    let range = PoseRange::flat([-4.0, 4.0], [0.5, 2.0]);
    time(criterion, "one step of a pose", COUNT, |level| {
        improve(level, pose, &outline, 1.0, range)
    });
}
