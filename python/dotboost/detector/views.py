"""View clusters: HOG, reduced to two dimensions by locally linear embedding, then k-means."""

import numpy as np

from dotboost import _core, boxes
from dotboost.arrays import Indices
from dotboost.detector.places import Places

_MOST_VIEWS = 12
_LEAST_PER_VIEW = 30
# Boxes whose log aspect ratios spread less than this show one view.
_ONE_VIEW_SPREAD = 0.15


def count_views(places: Places) -> int:
    """How many views the objects' shapes suggest."""
    if boxes.aspects(places.xyxy).std() < _ONE_VIEW_SPREAD:
        return 1
    return int(np.clip(len(places) // _LEAST_PER_VIEW, 1, _MOST_VIEWS))


def cluster_views(places: Places, count: int, seed: int) -> Indices:
    """The view of each object. Too few objects to embed are all of one view."""
    if count == 1 or len(places) < max(8, 2 * count):
        return np.zeros(len(places), np.int64)
    from sklearn.cluster import KMeans
    from sklearn.manifold import LocallyLinearEmbedding
    from threadpoolctl import threadpool_limits

    hog = _core.Descriptor(8, 8, 1).describe(places.raw)[:, :12].reshape(len(places), -1)
    # Sums split over threads would differ in their last bits from one machine to the next.
    with threadpool_limits(1):
        embedding = LocallyLinearEmbedding(n_neighbors=min(12, len(hog) - 1), eigen_solver="dense")
        plane = embedding.fit_transform(hog.astype(np.float64))
        return KMeans(count, n_init=4, random_state=seed).fit_predict(plane).astype(np.int64)
