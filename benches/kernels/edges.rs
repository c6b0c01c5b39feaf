use criterion::Criterion;
use dotboost::internals::image::sampler::PointSampler;
use dotboost::internals::matcher::edges::{Points, Reach};
use dotboost::internals::matcher::evidence::Evidence;
use dotboost::internals::matcher::pose::{Freedom, Pose};
use dotboost::internals::runtime::simd::Level;

use crate::{inputs, time};

const COUNT: usize = 320;

pub fn bench(criterion: &mut Criterion) {
    let circle = (0..COUNT).map(|index| (index as f32).sin_cos());
    let rows: Vec<_> =
        circle.map(|(y, x)| [50.0 * x, 50.0 * y, x, y, 1.0, 50.0, 1.0, 1.0, 1.0, 1.0]).collect();
    let (points, plane) = (Points::pack(&rows), PointSampler::of(inputs::frame()));
    let pose = Pose { anchor: [300.0, 200.0], angle: 0.3, scale: 1.0 };
    for reach in [Reach::Far, Reach::Exact] {
        let name = format!("probe edges, {reach:?}");
        time(criterion, &name, COUNT, |level| plane.probe(level, &points, pose, 1.0, reach));
    }
    let evidence =
        Evidence::new(&points, plane.probe(Level::new(), &points, pose, 1.0, Reach::Near), 1.0);
    let freedom = Freedom { angles: [-4.0, 4.0], scales: [0.5, 2.0] };
    time(criterion, "one step of a pose", COUNT, |level| {
        pose.improved(level, &evidence, 1.0, freedom)
    });
}
