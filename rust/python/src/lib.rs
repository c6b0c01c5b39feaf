//! The extension module `dotboost._core`. It converts and calls; the logic is in `dotboost-core`.

mod convert;
mod detector;
mod matcher;
mod prior;
mod scene;
mod templates;
mod verifier;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    use dotboost_core::{cascade, descent, simd, threads, verifier};
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        convert::DotboostError,
        detector::{Cascade, Detector, suppress},
        matcher::{Shape, find_matches, probe_edges},
        prior::{Channels, Prior, grow_tree},
        scene::Scene,
        templates::{Samples, Search, best_votes},
        verifier::{Descent, Descriptor, Network},
    };

    #[pymodule_export]
    const SCORE_UNIT: f32 = cascade::UNIT;
    #[pymodule_export]
    const MOVE_UNIT: f32 = verifier::MOVE_UNIT;
    #[pymodule_export]
    const LESSONS_PER_STEP: usize = descent::STEP;

    #[pyfunction]
    fn set_num_threads(count: usize) {
        threads::set_count(count);
    }

    #[pyfunction]
    fn work_alone(alone: bool) {
        threads::work_alone(alone);
    }

    #[pyfunction]
    fn num_threads() -> usize {
        threads::count()
    }

    #[pyfunction]
    fn simd_level() -> &'static str {
        simd::chosen().0
    }
}
