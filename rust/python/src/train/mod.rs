//! The kernels that Python's training loops call.

mod boosting;
mod pyramid;
mod tree;
mod verifier;

use dotboost::internals::detector::verifier::OFFSET_UNIT;
use dotboost::internals::dot::cascade::UNIT;
use dotboost::internals::train::trainer::BATCH_SIZE;
use pyo3::prelude::*;

use self::boosting::best_votes;
pub use self::pyramid::Pyramid;
use self::tree::grow_tree;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("SCORE_UNIT", UNIT)?;
    module.add("OFFSET_UNIT", OFFSET_UNIT)?;
    module.add("BATCH_SIZE", BATCH_SIZE)?;
    crate::register!(module: best_votes, grow_tree);
    module.add_class::<Pyramid>()?;
    module.add_class::<boosting::Search>()?;
    module.add_class::<boosting::CandidateSearch>()?;
    module.add_class::<boosting::Samples>()?;
    module.add_class::<verifier::Descriptor>()?;
    module.add_class::<verifier::Trainer>()?;
    module.add_class::<tree::Channels>()
}
