//! Each kernel against a deliberately naive twin, at every SIMD level that this CPU has;
//! and the models, built by hand, against results that can be worked out by hand.

mod boosting;
mod boxes;
mod cascade;
mod descriptor;
mod detector;
mod forest;
mod layers;
mod matcher;
pub mod matching;
pub mod naive;
mod network;
mod orientation;
mod prior;
mod pyramid;
mod records;
mod search;
mod turned;
mod verifier;

use crate::runtime::simd::{self, Level};
use proptest::test_runner::{Config, RngSeed};

pub fn levels() -> impl Iterator<Item = Level> {
    simd::levels().into_iter().map(|(_, level)| level)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}

#[track_caller]
pub fn assert_near(actual: &[f32], expected: &[f32], tolerance: f32) {
    let near = actual.iter().zip(expected).all(|(a, b)| (a - b).abs() <= tolerance);
    assert!(near && actual.len() == expected.len(), "{actual:?} is not {expected:?}");
}
