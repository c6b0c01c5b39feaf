//! `cargo bench`: each kernel on one thread, at every SIMD level that this CPU has.

mod boosting;
mod boxes;
mod cascade;
mod descriptor;
mod edges;
mod forest;
mod inputs;
mod network;
mod orientation;
mod pyramid;
mod resample;
mod template;

use std::time::Duration;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use dotboost::internals::runtime::simd::{self, Level};

/// Times a job that handles `items` pixels, windows or samples.
fn time<R>(criterion: &mut Criterion, name: &str, items: usize, mut job: impl FnMut(Level) -> R) {
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(items as u64));
    for (name, level) in simd::levels() {
        group.bench_function(name, |bencher| bencher.iter(|| job(level)));
    }
    group.finish();
}

criterion_group! {
    name = kernels;
    config = Criterion::default()
        .sample_size(20)
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(600));
    targets = pyramid::bench, resample::bench, orientation::bench, template::bench, boosting::bench,
        cascade::bench, boxes::bench, descriptor::bench, network::bench, edges::bench, forest::bench
}
criterion_main!(kernels);
