//! No input makes the public API panic or hang: not odd images, odd options, nor model files that
//! were changed and given a valid checksum.
//!
//! `DOTBOOST_TEST_SCALE=100` tries a hundred times as many cases. `DOTBOOST_TEST_MODELS` names a
//! folder of models with a `scene.png` in which they find something, in place of `tests/saved`.

mod calls;
mod files;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, thread};

use dotboost::Model;
use fastrand::Rng;

use crate::calls::{Frame, run, run_oddly};
use crate::files::ModelFile;

/// A case that takes this long has hung. An ordinary one takes milliseconds.
const PATIENCE: Duration = Duration::from_secs(120);

#[test]
#[ignore = "slow: .ci/native runs it"]
fn odd_images_and_options() {
    let (files, scene) = inputs();
    let models: Vec<_> = files.iter().map(|file| Model::from_bytes(file).unwrap()).collect();
    survive(60 * models.len(), |case, rng| {
        let model = &models[case % models.len()];
        let frame = if rng.u8(..3) == 0 { scene.clone() } else { Frame::odd(rng, &scene) };
        let mut rng = rng.fork();
        (format!("{model:?} on {frame}"), move || run_oddly(model, &frame, &mut rng))
    });
}

#[test]
#[ignore = "slow: .ci/native runs it"]
fn changed_models() {
    let (mut files, scene) = inputs();
    // A file of an old format goes through its conversion, and its twin straight to the checks.
    let twins = files.iter().map(|file| Model::from_bytes(file).unwrap().to_bytes().unwrap());
    files.extend(twins.filter(|twin| !files.contains(twin)).collect::<Vec<_>>());
    let files: Vec<_> = files.iter().map(|file| ModelFile::read(file)).collect();
    for file in &files {
        let model = Model::from_bytes(&file.to_bytes()).expect("our checksum is valid");
        assert!(run(&model, &scene).unwrap() > 0, "{model:?} must find something in the scene");
    }
    let scene = &scene;
    survive(25 * files.len(), |case, rng| {
        let mut file = files[case % files.len()].clone();
        let changes: Vec<_> = (0..[1, 1, 2, 3][rng.usize(..4)]).map(|_| file.change(rng)).collect();
        (format!("{file} with {changes:?}"), move || {
            let model = Model::from_bytes(&file.to_bytes())?;
            Model::from_bytes(&model.to_bytes()?).expect("what opens can be saved and reopened");
            run(&model, scene)
        })
    });
}

/// The bytes of each model file, and the scene.
fn inputs() -> (Vec<Vec<u8>>, Frame) {
    let folder = env::var_os("DOTBOOST_TEST_MODELS").unwrap_or("../../tests/saved".into());
    let mut paths: Vec<PathBuf> =
        fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "dotboost"));
    paths.sort();
    let scene = Frame::from_png(&fs::read(PathBuf::from(folder).join("scene.png")).unwrap());
    (paths.iter().map(|path| fs::read(path).unwrap()).collect(), scene)
}

/// Runs seeded cases, each a description and a job, and fails with all of those that panicked.
fn survive<Job: FnOnce() -> dotboost::Result<usize>>(
    count: usize,
    make: impl Fn(usize, &mut Rng) -> (String, Job),
) {
    let scale = env::var("DOTBOOST_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    let (started, watched) = mpsc::channel();
    thread::spawn(move || {
        let mut current = String::new();
        loop {
            match watched.recv_timeout(PATIENCE) {
                Ok(next) => current = next,
                Err(RecvTimeoutError::Disconnected) => return,
                Err(RecvTimeoutError::Timeout) => break,
            }
        }
        // Not `eprintln`, whose text the test harness would hold back.
        let _ = std::io::Write::write_all(&mut std::io::stderr(), (current + " hung\n").as_bytes());
        std::process::exit(1);
    });

    let (mut panicked, mut answered, mut refused) = (Vec::new(), 0, 0);
    for case in 0..count * scale {
        let (description, job) = make(case, &mut Rng::with_seed(case as u64));
        let description = format!("case {case}: {description}");
        println!("{description}");
        started.send(description.clone()).unwrap();
        match catch_unwind(AssertUnwindSafe(job)) {
            Ok(Ok(_)) => answered += 1,
            Ok(Err(_)) => refused += 1,
            Err(_) => panicked.push(description),
        }
    }
    assert!(panicked.is_empty(), "these panicked: {panicked:#?}");
    let least = count * scale / 10;
    assert!(answered > least && refused > least, "{answered} answered and {refused} refused");
}

fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// A number at some edge, or an ordinary one.
fn odd_number(rng: &mut Rng) -> f64 {
    let size = match rng.u8(..4) {
        0 => pick(rng, &[f64::NAN, f64::INFINITY, f32::MAX.into(), 1e-44, 1e-20, 1e20]),
        1 => pick(rng, &[0.0, 0.5, 1.0, 2.0, 3.0, 180.0, 360.0]),
        2 => 2f64.powi(pick(rng, &[4, 7, 8, 15, 16, 24, 31, 32, 63])) - f64::from(rng.u8(..2)),
        _ => 10f64.powf(rng.f64() * 7.0 - 3.0),
    };
    if rng.u8(..4) == 0 { -size } else { size }
}
