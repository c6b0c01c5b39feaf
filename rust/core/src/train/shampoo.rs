//! The Shampoo optimiser (Gupta, Koren and Singer, ICML 2018), for one convolution's weights.
//!
//! The gradient is whitened across input channels and across output channels, so that rare
//! directions learn as fast as common ones. A verifier gets as far as with AdamW in about half the steps.

use fearless_simd::dispatch;

use crate::nn::layer::Layer;
use crate::nn::matrix::View;
use crate::runtime::buffer::Buffer;
use crate::runtime::simd::Level;
use crate::train::backpropagation::{places, product, transpose};

const MOMENTUM: f32 = 0.95;
/// The root mean square of a step, over the learning rate. AdamW's is about 0.3.
const STEP_SIZE: f32 = 0.21;
/// The steps from one sample of the covariances to the next, and how much of them a sample keeps.
const SAMPLING: (usize, f32) = (4, 0.96);
/// The steps from one inversion of the covariances to the next. At first they change faster.
const INVERSION: usize = 32;
/// Directions with less than this share of the mean variance are not amplified further.
const DAMPING: f32 = 0.01;
/// Enough for the damped covariance of several hundred channels.
const NEWTON_ITERATIONS: usize = 16;

pub struct Shampoo {
    weight_decay: f32,
    momentum: Vec<f32>,
    /// Across the input channels, and across the output channels.
    factors: [Factor; 2],
    /// Room for the gradient on its way to a step.
    scratch: [Buffer<f32>; 2],
    steps: usize,
}

/// Square matrices over one set of channels.
struct Factor {
    channels: usize,
    covariance: Vec<f32>,
    inverse_root: Buffer<f32>,
}

impl Shampoo {
    pub fn new(layer: &Layer, weight_decay: f32) -> Self {
        let ([.., inputs, outputs], length) = (layer.weight_shape(), layer.weights.len());
        let factors = [inputs, outputs].map(|channels| Factor {
            channels,
            covariance: vec![0.0; channels * channels],
            inverse_root: Buffer::default(),
        });
        let scratch = [(); 2].map(|()| Buffer::zeros(length));
        Self { weight_decay, momentum: vec![0.0; length], factors, scratch, steps: 0 }
    }

    /// Updates the weights by the sum of some gradients, which are added in order.
    pub fn step(&mut self, level: Level, weights: &mut [f32], gradients: &[&[f32]], rate: f32) {
        let ([step, spare], [inputs, outputs]) = (&mut self.scratch, &mut self.factors);
        dispatch!(level, _ => {
            // The tiny offset keeps the sums of dead units clear of subnormal numbers.
            step.fill(1e-9);
            for gradient in gradients {
                step.iter_mut().zip(*gradient).for_each(|(sum, own)| *sum += own);
            }
        });
        let kernel_position = inputs.channels * outputs.channels;
        if self.steps.is_multiple_of(SAMPLING.0) {
            for (own, out) in step.chunks(kernel_position).zip(spare.chunks_mut(kernel_position)) {
                transpose(own, outputs.channels, out);
            }
            inputs.sample(level, spare);
            outputs.sample(level, step);
            if self.steps.is_multiple_of(INVERSION) || self.steps < INVERSION {
                inputs.invert(level);
                outputs.invert(level);
            }
        }
        self.steps += 1;
        dispatch!(level, _ => {
            // Nesterov's momentum.
            for (step, mean) in step.iter_mut().zip(&mut self.momentum) {
                *mean = MOMENTUM * *mean + (1.0 - MOMENTUM) * *step;
                *step = MOMENTUM * *mean + (1.0 - MOMENTUM) * *step;
            }
        });
        multiply(level, step, &outputs.inverse_root, outputs.channels, spare);
        for (own, out) in spare.chunks(kernel_position).zip(step.chunks_mut(kernel_position)) {
            multiply(level, &inputs.inverse_root, own, outputs.channels, out);
        }
        dispatch!(level, _ => {
            let mut squares = [0.0; 16];
            for some in step.as_chunks::<16>().0 {
                squares.iter_mut().zip(some).for_each(|(sum, own)| *sum += own * own);
            }
            let mean_square = squares.iter().sum::<f32>() / step.len() as f32;
            let scale = rate * STEP_SIZE / (mean_square.sqrt() + 1e-12);
            let kept = 1.0 - rate * self.weight_decay;
            weights.iter_mut().zip(step.iter()).for_each(|(own, step)| *own = *own * kept - scale * step);
        });
    }
}

impl Factor {
    /// Adds rows of gradients, with a column for each channel, to the covariance.
    fn sample(&mut self, level: Level, rows: &[f32]) {
        let [starts, columns] = places(rows.len(), self.channels);
        let mut new = vec![0.0; self.covariance.len()];
        product(level, View::new(rows, &columns, &starts), rows, self.channels, &mut new);
        self.covariance.iter_mut().zip(new).for_each(|(old, new)| *old = SAMPLING.1 * *old + new);
    }

    /// Sets the inverse square root, up to a scale, by the coupled Newton-Schulz iteration.
    fn invert(&mut self, level: Level) {
        let size = self.channels;
        let add_diagonal = |matrix: &mut [f32], value: f32| {
            matrix.iter_mut().step_by(size + 1).for_each(|own| *own += value);
        };
        let trace: f32 = self.covariance.iter().step_by(size + 1).sum();
        let mut root: Vec<f32> = self.covariance.iter().map(|own| own / trace).collect();
        add_diagonal(&mut root, DAMPING / size as f32);
        let [mut inverse, mut correction, mut next] = [(); 3].map(|()| vec![0.0; size * size]);
        add_diagonal(&mut inverse, 1.0);
        for _ in 0..NEWTON_ITERATIONS {
            multiply(level, &inverse, &root, size, &mut correction);
            correction.iter_mut().for_each(|own| *own *= -0.5);
            add_diagonal(&mut correction, 1.5);
            multiply(level, &root, &correction, size, &mut next);
            std::mem::swap(&mut root, &mut next);
            multiply(level, &correction, &inverse, size, &mut next);
            std::mem::swap(&mut inverse, &mut next);
            // Products of what has converged to nearly zero would be subnormal, and slow.
            for own in root.iter_mut().chain(&mut inverse) {
                *own = if own.abs() < 1e-12 { 0.0 } else { *own };
            }
        }
        self.inverse_root = inverse[..].into();
    }
}

/// The product of two row-major matrices, of which the right one has this width.
fn multiply(level: Level, left: &[f32], right: &[f32], width: usize, out: &mut [f32]) {
    let [rows, columns] = places(left.len(), right.len() / width);
    product(level, View::new(left, &rows, &columns), right, width, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::runtime::simd;

    #[test]
    fn the_inverse_root_whitens_correlated_channels() {
        let (level, mut rng) = (simd::chosen().1, fastrand::Rng::with_seed(0));
        let mut rows: Vec<f32> = (0..400 * 16).map(|_| rng.f32() - 0.5).collect();
        for row in rows.chunks_mut(16) {
            row[1] += 3.0 * row[0];
        }
        let factor = |rows: &[f32]| {
            let mut factor = Factor {
                channels: 16,
                covariance: vec![0.0; 256],
                inverse_root: Buffer::default(),
            };
            factor.sample(level, rows);
            factor.invert(level);
            factor
        };
        let mut whitened = vec![0.0; rows.len()];
        multiply(level, &rows, &factor(&rows).inverse_root, 16, &mut whitened);
        let covariance = factor(&whitened).covariance;
        for (at, value) in covariance.iter().enumerate() {
            let identity = f32::from(at % 17 == 0);
            assert!((value / covariance[255] - identity).abs() < 0.15, "{at}: {covariance:?}");
        }
    }
}
