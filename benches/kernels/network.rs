use criterion::Criterion;
use dotboost::internals::geometry::Rect;
use dotboost::internals::nn::descriptor::Descriptor;
use dotboost::internals::nn::input::Input;
use dotboost::internals::nn::layer::{BATCH, Shape};
use dotboost::internals::nn::network::Network;
use dotboost::internals::nn::patch::Patch;
use dotboost::internals::nn::quantised::{Buffers, QuantisedNetwork};
use dotboost::internals::train::backpropagation::{Activations, Gradient};
use dotboost::internals::train::loss::Target;
use dotboost::internals::train::trainer::{BATCH_SIZE, Example, Trainer};

use crate::{inputs, time};

pub fn bench(criterion: &mut Criterion) {
    let layers = [[3, 3, 1, 32], [3, 3, 2, 48], [3, 3, 1, 64], [99, 99, 1, 96], [1, 1, 1, 16]];
    let input = Input::Gradients(Descriptor::new(11, 11, 6.0).unwrap());
    let description = vec![0.5; input.grid().length];
    let mut trainer = Trainer::new(Network::new(input, &Shape::plain(&layers)).unwrap(), 1, 0.1, 0);
    let (mut state, mut gradient) = (Activations::default(), Gradient::default());
    trainer.model.inputs(&mut state).for_each(|input| input.fill(0.5));
    time(criterion, "network, forwards", BATCH, |level| {
        trainer.model.forward(level, &mut state, BATCH, &mut gradient)[0]
    });

    let (quantised, mut buffers) = (QuantisedNetwork::new(trainer.network()), Buffers::default());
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
