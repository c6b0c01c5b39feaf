//! The context prior.

use numpy::PyReadonlyArrayDyn;
use pyo3::prelude::*;

use crate::convert::{self, Array, Result, array};
use crate::record::model_class;

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<ContextPrior>()
}

model_class!(ContextPrior {
    fn propose<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        count: usize,
        seed: u64,
    ) -> Result<Array<'py, f32>> {
        let image = convert::image(&image)?;
        let windows = py.detach(|| self.0.propose(&image, count, seed))?;
        Ok(array(py, windows.iter().flat_map(|window| window.0), &[windows.len(), 4]))
    }
});
