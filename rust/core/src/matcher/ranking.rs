//! The order in which candidates are verified, and how many of them.
//!
//! A small template in clutter, or any in a mesh, has far more candidates than the scene can hold
//! objects. Each template gets a budget, which grows with every object that is found. Its candidates
//! draw on that in turn by their share of cells and by the correlation of their thumbnails, so an
//! object is lost only if half a budget of false ones is ahead of it by each measure.

use crate::matcher::candidates::{Candidate, Target};
use crate::matcher::scene::Scene;
use crate::matcher::sort_key::Key;
use crate::runtime::threads;

/// A template's first budget: this many candidates, and one more for each so many pixels.
const MIN_BUDGET: usize = 256;
const PIXELS_PER_CANDIDATE: usize = 25_000;
/// What each object adds to it. That is more than the candidates which one object gives rise to.
pub const BUDGET_PER_OBJECT: usize = 48;

/// First those within their templates' first budgets, by share; and then the rest, by `excess`.
pub fn ranked(scene: &Scene, targets: &[Target], candidates: &[Candidate]) -> Vec<Candidate> {
    let budget = MIN_BUDGET + scene.pixels.size().iter().product::<usize>() / PIXELS_PER_CANDIDATE;
    let mut ranks = vec![usize::MAX; candidates.len()];
    let mut rank_by = |scores: Vec<f32>| {
        let keys = Key::sorted(candidates.iter().map(|one| one.target).zip(scores));
        for own in keys.chunk_by(Key::is_beside) {
            for (rank, key) in own.iter().enumerate() {
                ranks[key.index()] = rank.min(ranks[key.index()]);
            }
        }
    };
    rank_by(candidates.iter().map(|one| one.share).collect());
    if 2 * candidates.len() > budget {
        rank_by(threads::map(candidates, |one| {
            let thumbnail = targets[one.target].template.thumbnail.as_ref();
            thumbnail.map_or(one.share, |thumbnail| thumbnail.correlation(scene, one.pose))
        }));
    }
    let excess = |index: usize| (2 * ranks[index]).saturating_sub(budget);
    let keys = Key::sorted(candidates.iter().enumerate().map(|(at, one)| (excess(at), one.share)));
    keys.iter()
        .map(|key| Candidate { excess: excess(key.index()), ..candidates[key.index()] })
        .collect()
}
