//! A forest over patches, whose leaves hold a Gaussian.

use crate::error::{Result, ensure};
use crate::model::record::Record;
use crate::prior::channels::{Feature, Layout};

/// A mean and a covariance of four values.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Gaussian {
    pub mean: [f32; 4],
    pub covariance: [[f32; 4]; 4],
}

impl Gaussian {
    /// The lower triangle `L` with `L * transpose(L)` equal to the covariance.
    pub fn cholesky(&self) -> [[f32; 4]; 4] {
        let mut lower = [[0.0; 4]; 4];
        for row in 0..4 {
            for column in 0..=row {
                let rest = self.covariance[row][column]
                    - (0..column).map(|k| lower[row][k] * lower[column][k]).sum::<f32>();
                lower[row][column] = if row == column {
                    rest.max(1e-12).sqrt()
                } else {
                    rest / lower[column][column]
                };
            }
        }
        lower
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Node {
    pub feature: Feature,
    pub threshold: f32,
    /// The node for values under the threshold; the one for the rest follows it. A leaf has
    /// `-1 - index` of its Gaussian here.
    pub link: i32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Forest {
    pub roots: Vec<u32>,
    pub nodes: Vec<Node>,
    pub leaves: Vec<Gaussian>,
}

impl Forest {
    /// Reads one tree.
    pub fn from_record(record: &Record, layout: Layout) -> Result<Self> {
        let features = record.rows::<u8, 10>("features")?.as_flattened().as_chunks::<5>().0;
        let count = features.len() / 2;
        let nodes = (features.as_chunks().0.iter())
            .zip(record.array("thresholds", [count])?.0)
            .zip(record.array("links", [count])?.0)
            .map(|((&feature, &threshold), &link)| Node { feature, threshold, link });
        let leaves = record.rows::<f32, 20>("leaves")?.as_flattened().as_chunks::<4>().0;
        let leaves = leaves.as_chunks::<5>().0.iter();
        let tree = Self {
            roots: vec![0],
            nodes: nodes.collect(),
            leaves: leaves.map(|&[mean, covariance @ ..]| Gaussian { mean, covariance }).collect(),
        };
        tree.check(layout)?;
        Ok(tree)
    }

    /// Refuses a forest that a patch could leave, or never finish.
    pub fn check(&self, layout: Layout) -> Result<()> {
        let nodes = self.nodes.len();
        ensure!(self.roots.iter().all(|root| (*root as usize) < nodes), "a tree has no root");
        for (index, node) in self.nodes.iter().enumerate() {
            let linked = match usize::try_from(node.link) {
                Ok(child) => index < child && child + 1 < nodes,
                Err(_) => (!node.link as usize) < self.leaves.len(),
            };
            ensure!(linked && layout.holds(&node.feature), "node {index} of a tree is impossible");
        }
        Ok(())
    }

    /// The trees of this forest and of another.
    pub fn joined(mut self, other: Self) -> Self {
        let (nodes, leaves) = (self.nodes.len() as i32, self.leaves.len() as i32);
        self.roots.extend(other.roots.iter().map(|root| root + nodes as u32));
        let moved = |node: &Node| Node {
            link: node.link + if node.link < 0 { -leaves } else { nodes },
            ..*node
        };
        self.nodes.extend(other.nodes.iter().map(moved));
        self.leaves.extend(other.leaves);
        self
    }
}
