//! The AdamW optimiser (Loshchilov and Hutter, ICLR 2019).

use fearless_simd::dispatch;

use crate::runtime::simd::Level;

/// The decay rates of the two moments. The second is short, as training lasts few steps.
const BETAS: [f32; 2] = [0.9, 0.99];
/// Gradients are sums over a batch, so this is larger than is usual for means.
const EPSILON: f32 = 1e-4;
/// The parameters whose gradients are summed at a time.
const CHUNK: usize = 1 << 8;

pub struct AdamW {
    weight_decay: f32,
    /// Running means of the gradient and of its square.
    moments: [Vec<f32>; 2],
    steps: i32,
}

impl AdamW {
    pub fn new(parameters: usize, weight_decay: f32) -> Self {
        Self { weight_decay, moments: [(); 2].map(|()| vec![0.0; parameters]), steps: 0 }
    }

    /// Updates the parameters by the sum of some gradients, which are added in order.
    pub fn step(&mut self, level: Level, parameters: &mut [f32], gradients: &[&[f32]], rate: f32) {
        self.steps += 1;
        let unbias = (1.0 - BETAS[1].powi(self.steps)).sqrt() / (1.0 - BETAS[0].powi(self.steps));
        let (step_size, kept) = (rate * unbias, 1.0 - rate * self.weight_decay);
        let [means, squares] = &mut self.moments;
        let chunks = (parameters.chunks_mut(CHUNK).enumerate())
            .zip(means.chunks_mut(CHUNK).zip(squares.chunks_mut(CHUNK)));
        dispatch!(level, _ => {
            for ((index, values), (means, squares)) in chunks {
                // The tiny offset keeps the moments of dead units clear of subnormal numbers.
                let mut total = [1e-12; CHUNK];
                for gradient in gradients {
                    total.iter_mut().zip(&gradient[index * CHUNK..]).for_each(|(sum, g)| *sum += g);
                }
                let moments = means.iter_mut().zip(squares.iter_mut());
                for ((value, gradient), (mean, square)) in values.iter_mut().zip(total).zip(moments) {
                    *mean = BETAS[0] * *mean + (1.0 - BETAS[0]) * gradient;
                    *square = BETAS[1] * *square + (1.0 - BETAS[1]) * gradient * gradient;
                    *value = *value * kept - step_size * *mean / (square.sqrt() + EPSILON);
                }
            }
        });
    }
}
