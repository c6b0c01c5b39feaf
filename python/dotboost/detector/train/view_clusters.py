"""View clusters: HOG, reduced to two dimensions by locally linear embedding, then k-means."""

from typing import Literal

import numpy as np

from dotboost import _core
from dotboost.arrays import Bytes, Indices
from dotboost.dot.cascade import Window
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes

# A cluster's mean picture: the pixels along a cell, and the most objects that are averaged.
_MEAN_CELL_PIXELS, _MEAN_OBJECTS = 3, 200
# The paper has 12 clusters. Each needs enough objects to learn a mask from.
_MOST_VIEWS, _LEAST_PER_VIEW = 12, 30
# The neighbours from which the embedding rebuilds each object.
_NEIGHBOURS = 12
# The descriptor's first channels, which are its gradient directions.
_DIRECTIONS = 12
# Boxes whose log aspect ratios spread less than this show one view.
_ONE_VIEW_SPREAD = 0.15


def _count_views(regions: Regions) -> int:
    """How many views the objects' shapes suggest."""
    if boxes.aspects(regions.xyxy).std() < _ONE_VIEW_SPREAD:
        return 1
    return int(np.clip(len(regions) // _LEAST_PER_VIEW, 1, _MOST_VIEWS))


def cluster_views(
    regions: Regions, wanted: int | Literal["auto"], rng: np.random.Generator
) -> Indices:
    """The view of each object. Too few objects to embed are all of one view."""
    count = _count_views(regions) if wanted == "auto" else wanted
    if count == 1 or len(regions) < max(8, 2 * count):
        return np.zeros(len(regions), np.int64)
    from sklearn.cluster import KMeans
    from sklearn.manifold import LocallyLinearEmbedding
    from sklearn.preprocessing import StandardScaler
    from threadpoolctl import threadpool_limits

    hog = _core.Descriptor(8, 8, 1).describe(regions.raw)[:, :_DIRECTIONS].reshape(len(regions), -1)
    # Sums split over threads would differ in their last bits from one machine to the next.
    with threadpool_limits(1):
        embedding = LocallyLinearEmbedding(
            n_neighbors=min(_NEIGHBOURS, len(hog) - 1), eigen_solver="dense"
        )
        plane = embedding.fit_transform(hog.astype(np.float64))
        # If no neighbours join two views, the axis that parts them comes out at an arbitrary scale.
        plane = StandardScaler().fit_transform(plane)
        return (
            KMeans(count, n_init=4, random_state=rng.integers(1 << 31))
            .fit_predict(plane)
            .astype(np.int64)
        )


def cluster_means(regions: Regions, views: Indices, window: Window) -> Bytes:
    """The mean BGR picture of each view, in the window's shape."""
    size = (_MEAN_CELL_PIXELS * window.inner).astype(int).tolist()
    means = np.zeros((views.max() + 1, size[1], size[0], 3))
    for view, mean in enumerate(means):
        own = regions[np.flatnonzero(views == view)[:_MEAN_OBJECTS]]
        for picture, box in zip(own.picture.tolist(), own.xyxy.tolist(), strict=True):
            mean += own.pictures[picture].crop(box, size) / len(own)
    return np.rint(means).astype(np.uint8)
