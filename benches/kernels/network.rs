use criterion::Criterion;
use dotboost::internals::geometry::Rect;
use dotboost::internals::nn::descriptor::Descriptor;
use dotboost::internals::nn::network::{Activations, BATCH, Network, Shape};
use dotboost::internals::nn::patch::Patch;
use dotboost::internals::nn::quantised::{Buffers, QuantisedNetwork};
use dotboost::internals::train::loss::Target;
use dotboost::internals::train::trainer::{BATCH_SIZE, Example, Trainer};

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let shapes = [(3, 2, 32), (99, 1, 64), (1, 1, 16)].map(|(side, stride, channels)| Shape {
        kernel: [side; 2],
        stride,
        channels,
    });
    let network = Network::new(Descriptor::new(11, 11, 6.0).unwrap(), &shapes).unwrap();
    let (mut trainer, mut state) = (Trainer::new(network, 1, 0.1, 0), Activations::default());
    trainer.network.inputs(&mut state).for_each(|input| input.fill(0.5));
    time(criterion, "network, forwards", BATCH, |level| {
        trainer.network.forward(level, &mut state, BATCH)[0]
    });

    let (quantised, mut buffers) =
        (QuantisedNetwork::new(trainer.network.clone()), Buffers::default());
    let description = vec![0.5; trainer.network.descriptor.length()];
    time(criterion, "network, in integers", BATCH, |level| {
        (0..BATCH).for_each(|sample| quantised.feed(level, &mut buffers, sample, &description));
        quantised.forward(level, &mut buffers, BATCH)
    });

    let (scene, rect) = (&inputs::pyramid(), Rect([50.0, 50.0, 110.0, 110.0]));
    let target = Target { objectness: 0.5, box_weight: 1.0, ..Target::default() };
    let examples =
        [Example { patch: Patch { pyramid: scene, region: rect.into() }, target }; BATCH_SIZE];
    time(criterion, "network, one step of training", BATCH_SIZE, |level| {
        trainer.step(level, &examples, 1e-3)
    });
}
