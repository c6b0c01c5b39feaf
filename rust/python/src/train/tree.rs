//! Growing the trees of a context prior.

use std::sync::Arc;

use dotboost::internals::error::ensure;
use dotboost::internals::image::pyramid::Pyramid;
use dotboost::internals::prior::channels::{self, Feature, Layout};
use dotboost::internals::prior::forest::{Forest, Gaussian};
use dotboost::internals::runtime::{Workspace, check_memory};
use dotboost::internals::train::tree::{self, Entropy, Patch, TreeConfig};
use numpy::{PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Failure, Result, array, level, now_and_then, pixels, values};
use crate::record::from_python;

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Channels(Arc<channels::Channels>, Layout);

#[pymethods]
impl Channels {
    #[new]
    fn new(py: Python, image: PyReadonlyArrayDyn<u8>, layout: &Bound<PyAny>) -> Result<Self> {
        let layout = from_python(layout)?.parse::<Layout>()?.checked()?;
        let (pixels, workspace) = (pixels(&image)?, Workspace::default());
        let mut channels = channels::Channels::default();
        py.detach(|| {
            channels.rebuild(
                &workspace,
                layout,
                &Pyramid::new(&workspace, pixels, layout.finest_step())?,
            )
        })?;
        Ok(Self(Arc::new(channels), layout))
    }

    #[getter]
    fn cells(&self) -> (usize, usize) {
        self.0.cells.into()
    }
}

fn features(rows: &PyReadonlyArray2<u8>) -> Result<Vec<Feature>> {
    Ok(values(rows, &[rows.shape()[0], 10])?.as_chunks::<5>().0.as_chunks().0.to_vec())
}

/// A tree's features, thresholds and links by node, and its leaves as a mean and a covariance.
type NewTree<'py> = (Array<'py, u8>, Array<'py, f32>, Array<'py, i32>, Array<'py, f32>);

fn patches<'a>(
    images: &'a [Channels],
    places: &[i64],
    targets: &[f32],
    pool: &[Feature],
) -> Result<Vec<Patch<'a>>> {
    ensure!(!places.is_empty(), "a tree needs patches");
    let fits = |image: &Channels| pool.iter().all(|feature| image.1.holds(feature));
    ensure!(images.iter().all(fits), "a feature lies outside the patch");
    let mut patches = Vec::new();
    for (place, &target) in places.as_chunks::<3>().0.iter().zip(targets.as_chunks().0) {
        let [image, x, y] = place.map(|index| index as usize);
        let inside =
            images.get(image).is_some_and(|image| x < image.0.cells[0] && y < image.0.cells[1]);
        ensure!(inside, "a patch lies outside its image");
        patches.push(Patch { channels: &images[image].0, cell: [x, y], target });
    }
    Ok(patches)
}

/// A place is an image's index and a cell. `limits` are the tests per node, the least patches per
/// leaf, the greatest depth and a seed. With no `min_variances` for the variances, targets are yes or no.
#[pyfunction]
pub fn grow_tree<'py>(
    images: Vec<Channels>,
    places: PyReadonlyArray2<'py, i64>,
    targets: PyReadonlyArray2<f32>,
    pool: PyReadonlyArray2<u8>,
    min_variances: Option<[f32; 4]>,
    limits: [usize; 4],
    check: Py<PyAny>,
) -> PyResult<NewTree<'py>> {
    let (py, count, pool) = (places.py(), places.shape()[0], features(&pool)?);
    let (places, targets) = (values(&places, &[count, 3])?, values(&targets, &[count, 4])?);
    // A patch takes a byte for each feature, and less than 200 for its place and its moments.
    check_memory(count * (pool.len() + 200)).map_err(Failure::from)?;
    let patches = patches(&images, places, targets, &pool)?;
    let [tests, min_leaf_patches, max_depth, seed] = limits;
    let config = TreeConfig {
        entropy: min_variances.map_or(Entropy::Binary, Entropy::Gaussian),
        tests,
        min_leaf_patches,
        max_depth,
    };
    let Forest { nodes, leaves, .. } = py.detach(|| {
        tree::grow(level(), &patches, &pool, config, seed as u64, now_and_then(check))
    })?;
    let leaf_values = |leaf: &Gaussian| [&leaf.mean[..], leaf.covariance.as_flattened()].concat();
    Ok((
        array(py, nodes.iter().flat_map(|node| node.feature.concat()), &[nodes.len(), 10]),
        array(py, nodes.iter().map(|node| node.threshold), &[nodes.len()]),
        array(py, nodes.iter().map(|node| node.link), &[nodes.len()]),
        array(py, leaves.iter().flat_map(leaf_values), &[leaves.len(), 20]),
    ))
}
