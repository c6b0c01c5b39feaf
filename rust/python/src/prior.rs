//! The context prior: its channels, its forests and its proposals.

use std::sync::Arc;

use dotboost_core::channels::{self, Feature, Layout};
use dotboost_core::ensure;
use dotboost_core::forest::{Forest, Gaussian, Node};
use dotboost_core::growing::{self, Entropy, Growth, Patch};
use dotboost_core::prior::{self, Sampling};
use dotboost_core::pyramid::Pyramid;
use numpy::{PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArrayDyn, prelude::*};
use pyo3::prelude::*;

use crate::convert::{Array, Result, array, level, now_and_then, pixels, values};

/// A cell's side in pixels, a patch's in cells, and whether position is a feature.
type LayoutParts = (f32, usize, bool);

#[pyclass(frozen, from_py_object, module = "dotboost._core")]
#[derive(Clone)]
pub struct Channels(Arc<channels::Channels>, Layout);

#[pymethods]
impl Channels {
    #[new]
    fn new(py: Python, image: PyReadonlyArrayDyn<u8>, layout: LayoutParts) -> Result<Self> {
        let (pixels, layout) = (pixels(&image)?, Layout::new(layout.0, layout.1, layout.2)?);
        let mut channels = channels::Channels::default();
        py.detach(|| {
            channels.rebuild(level(), layout, &Pyramid::new(level(), pixels, layout.finest_step()))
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
#[derive(FromPyObject)]
pub struct Tree<'py>(
    PyReadonlyArray2<'py, u8>,
    PyReadonlyArray1<'py, f32>,
    PyReadonlyArray1<'py, i32>,
    PyReadonlyArray2<'py, f32>,
);
type NewTree<'py> = (Array<'py, u8>, Array<'py, f32>, Array<'py, i32>, Array<'py, f32>);

fn forest(trees: &[Tree], layout: Layout) -> Result<Forest> {
    let mut forest = Forest::default();
    for Tree(tests, thresholds, links, leaves) in trees {
        let tests = features(tests)?;
        let nodes = tests
            .iter()
            .zip(values(thresholds, &[tests.len()])?)
            .zip(values(links, &[tests.len()])?);
        let leaves =
            values(leaves, &[leaves.shape()[0], 20])?.as_chunks::<4>().0.as_chunks::<5>().0;
        let tree = Forest {
            roots: vec![0],
            nodes: nodes
                .map(|((&feature, &threshold), &link)| Node { feature, threshold, link })
                .collect(),
            leaves: leaves
                .iter()
                .map(|&[mean, covariance @ ..]| Gaussian { mean, covariance })
                .collect(),
        };
        tree.check(layout)?;
        forest.append(tree);
    }
    forest.check(layout)?;
    Ok(forest)
}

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
/// leaf, the greatest depth and a seed. With no `floor` for the variances, targets are yes or no.
#[pyfunction]
pub fn grow_tree<'py>(
    images: Vec<Channels>,
    places: PyReadonlyArray2<'py, i64>,
    targets: PyReadonlyArray2<f32>,
    pool: PyReadonlyArray2<u8>,
    floor: Option<[f32; 4]>,
    limits: [usize; 4],
    check: Py<PyAny>,
) -> PyResult<NewTree<'py>> {
    let (py, count, pool) = (places.py(), places.shape()[0], features(&pool)?);
    let (places, targets) = (values(&places, &[count, 3])?, values(&targets, &[count, 4])?);
    let patches = patches(&images, places, targets, &pool)?;
    let [tests, least_per_leaf, most_depth, seed] = limits;
    let growth = Growth {
        entropy: floor.map_or(Entropy::Binary, Entropy::Gaussian),
        tests,
        least_per_leaf,
        most_depth,
    };
    let Forest { nodes, leaves, .. } = py.detach(|| {
        growing::grow(level(), &patches, &pool, growth, seed as u64, now_and_then(check))
    })?;
    let leaf_values = |leaf: &Gaussian| [&leaf.mean[..], leaf.covariance.as_flattened()].concat();
    Ok((
        array(py, nodes.iter().flat_map(|node| node.feature.concat()), &[nodes.len(), 10]),
        array(py, nodes.iter().map(|node| node.threshold), &[nodes.len()]),
        array(py, nodes.iter().map(|node| node.link), &[nodes.len()]),
        array(py, leaves.iter().flat_map(leaf_values), &[leaves.len(), 20]),
    ))
}

/// The fields of a `PriorRecipe` that say how to sample.
#[derive(FromPyObject)]
pub struct Recipe {
    windows_per_patch: usize,
    pooling: f32,
    weighted: bool,
    moves: usize,
    local: bool,
    log_sizes: bool,
    scouts: usize,
    greed: f32,
}

#[pyclass(frozen, module = "dotboost._core")]
pub struct Prior(prior::Prior);

#[pymethods]
impl Prior {
    #[new]
    fn new(
        layout: LayoutParts,
        regression: Vec<Tree>,
        ranking: Vec<Tree>,
        recipe: Recipe,
    ) -> Result<Self> {
        let layout = Layout::new(layout.0, layout.1, layout.2)?;
        let Recipe { windows_per_patch, pooling, weighted, moves, local, log_sizes, scouts, greed } =
            recipe;
        ensure!(windows_per_patch > 0 && scouts > 0, "a prior needs patches and windows");
        Ok(Self(prior::Prior {
            layout,
            regression: forest(&regression, layout)?,
            ranking: (!ranking.is_empty()).then(|| forest(&ranking, layout)).transpose()?,
            sampling: Sampling {
                windows_per_patch,
                pooling,
                weighted,
                moves,
                global: !local,
                log_sizes,
                scouts,
                greed,
            },
        }))
    }

    fn propose<'py>(
        &self,
        py: Python<'py>,
        image: PyReadonlyArrayDyn<u8>,
        count: usize,
        seed: u64,
    ) -> Result<Array<'py, f32>> {
        let pixels = pixels(&image)?;
        let windows = py.detach(|| self.0.propose(level(), pixels, count, seed))?;
        Ok(array(py, windows.iter().flat_map(|window| window.0), &[windows.len(), 4]))
    }
}
