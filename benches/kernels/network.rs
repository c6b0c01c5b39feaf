use criterion::Criterion;
use dotboost_core::boxes::Rect;
use dotboost_core::descent::{Descent, Lesson, STEP};
use dotboost_core::descriptor::Descriptor;
use dotboost_core::network::{Activations, BATCH, Network, Shape};
use dotboost_core::quantised::{Buffers, Quantised};

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let shapes = [(3, 2, 32), (99, 1, 64), (1, 1, 16)].map(|(side, stride, channels)| Shape {
        kernel: [side; 2],
        stride,
        channels,
    });
    let network = Network::new(Descriptor::new(11, 11, 6.0).unwrap(), &shapes).unwrap();
    let (mut descent, mut state) = (Descent::new(network, 1, 0.1, 0), Activations::default());
    descent.network.inputs(&mut state).for_each(|input| input.fill(0.5));
    time(criterion, "network, forwards", BATCH, |level| {
        descent.network.forward(level, &mut state, BATCH)[0]
    });

    let (quantised, mut buffers) = (Quantised::new(descent.network.clone()), Buffers::default());
    let description = vec![0.5; descent.network.descriptor.length()];
    time(criterion, "network, in integers", BATCH, |level| {
        (0..BATCH).for_each(|sample| quantised.feed(level, &mut buffers, sample, &description));
        quantised.forward(level, &mut buffers, BATCH)
    });

    let (scene, rect) = (&inputs::pyramid(), Rect([50.0, 50.0, 110.0, 110.0]));
    let lessons = [Lesson { scene, rect, chance: 0.5, moves: ([0.1; 4], 1.0), class: None }; STEP];
    time(criterion, "network, one step of descent", STEP, |level| {
        descent.step(level, &lessons, 1e-3)
    });
}
