//! Each kernel against a deliberately naive twin, at every SIMD level that this CPU has.

mod boosting;
mod boxes;
mod cascade;
mod descriptor;
mod forest;
pub mod naive;
mod network;
mod orientation;
mod pyramid;

use crate::runtime::simd::{self, Level};
use proptest::test_runner::{Config, RngSeed};

pub fn levels() -> impl Iterator<Item = Level> {
    simd::levels().into_iter().map(|(_, level)| level)
}

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
