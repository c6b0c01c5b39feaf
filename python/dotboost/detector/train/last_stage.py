"""The last stage of the accurate recipe: a pretrained network, fine-tuned as a further verifier."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dotboost import _core
from dotboost.arrays import Floats
from dotboost.detector.train import pretrained
from dotboost.detector.train.architecture import PRETRAINED_PIXELS, output_channels
from dotboost.detector.train.augmentation import AugmentedSet
from dotboost.detector.train.parts import DetectorParts
from dotboost.detector.train.plan import TrainingConfig
from dotboost.detector.train.pretrained import Layer
from dotboost.detector.train.scenes import Scene, detect_in, found_rects
from dotboost.detector.train.symmetry import Symmetry
from dotboost.detector.train.verifier import NetworkTrainer
from dotboost.dot.regions import Regions
from dotboost.geometry import boxes
from dotboost.threads import parallel_map

# The context on each side of an object, in the network's pixels.
_MARGIN = 8
# The inverted bottlenecks that are kept. The later ones cost time, and know whole ImageNet objects.
_BOTTLENECKS = 5
# The first layers find edges and colours in any picture, and would take half the training time.
_FROZEN_LAYERS = 3
# The channels of the new layer between the pretrained ones and the outputs.
_HEAD_CHANNELS = 96
# The deviation of the new layers' first outputs, against that of their inputs.
_HEAD_GAIN, _OUTPUT_GAIN = 0.5, 0.2
# It takes from the first number of steps to the second, as the photos rise over this range.
_STEPS, _FEW_TO_MANY = (700, 1700), (10, 100)
# At twice this learning rate, it forgets what it was pretrained on.
_CONFIG = TrainingConfig(
    steps=_STEPS[0],
    learning_rate=1e-3,
    weight_decay=0.05,
    jitter=(0.02, 0.12),
    objectness_ramp=(0.35, 0.7),
    box_weight=1.0,
    copy_share=0.5,
    near_share=0.15,
)
# It learns from this many of the verifier's best boxes in a scene, and this many more per object.
_BOXES_PER_SCENE, _BOXES_PER_OBJECT = 24, 2
# For each of its two passes: the weight of the score before, and the share of its box offsets that
# is used. The second pass sees the box that the first has moved, and gains about 5 points of AP75.
_FIRST_PASS, _SECOND_PASS = (0.8, 0.9), (0.9, 0.6)


class LastStage:
    """Fine-tunes the network, and carries on from where it was when it is given more data."""

    def __init__(
        self,
        weights: pretrained.Tensors,
        copies: AugmentedSet,
        classes: int,
        oriented: bool,
        symmetry: Symmetry,
        rng: np.random.Generator,
    ) -> None:
        aspect = float(np.median(boxes.aspects(copies.regions.xyxy)))
        size, grid = pretrained.fitted(boxes.sides_of(PRETRAINED_PIXELS, aspect) + 2 * _MARGIN)
        layers = pretrained.backbone(weights, _BOTTLENECKS)
        layers += _head(len(layers[-1]["biases"]), grid, output_channels(classes, oriented), rng)
        record = {
            "input": {"type": "pixels", "columns": size[0], "rows": size[1], "margin": _MARGIN},
            "layers": layers,
            "frozen": _FROZEN_LAYERS,
        }
        head, seed = (classes, oriented), int(rng.integers(1 << 62))
        core = _core.Trainer.from_record(record, head, _CONFIG.weight_decay, seed)
        photos = len(np.unique(copies.photo))
        steps = round(np.interp(np.log(photos), np.log(_FEW_TO_MANY), _STEPS))
        self._trainer = NetworkTrainer(replace(_CONFIG, steps=steps), core, classes, rng)
        self._symmetry = symmetry

    def learn(
        self,
        parts: DetectorParts,
        copies: AugmentedSet,
        scenes: Sequence[Scene],
        share: float,
        report: Callable[[float], None],
        presumed: Regions | None = None,
    ) -> DetectorParts:
        """Take a share of the steps. Returns the detector with this stage after its own."""
        candidates, scores = _candidates(parts, scenes)
        self._trainer.fit(
            copies, scenes, candidates, scores, self._symmetry, share, report, presumed
        )
        return _with_passes(parts, self._trainer.network)


def _head(inputs: int, grid: list[int], outputs: int, rng: np.random.Generator) -> list[Layer]:
    """New layers: a 1 x 1 convolution, then a fully connected one over the columns and rows."""

    def layer(shape: tuple[int, ...], gain: float, activation: str) -> Layer:
        weights = rng.normal(0, gain / np.sqrt(np.prod(shape[:3])), shape).astype(np.float32)
        return {
            "type": "convolution",
            "stride": 1,
            "activation": activation,
            "weights": weights,
            "biases": np.zeros(shape[3], np.float32),
        }

    hidden = layer((1, 1, inputs, _HEAD_CHANNELS), _HEAD_GAIN, "relu")
    ones = np.ones(_HEAD_CHANNELS, np.float32)
    hidden["batch_norm"] = {"scales": ones, "means": 0 * ones, "variances": ones}
    return [hidden, layer((grid[1], grid[0], _HEAD_CHANNELS, outputs), _OUTPUT_GAIN, "none")]


def _candidates(parts: DetectorParts, scenes: Sequence[Scene]) -> tuple[Regions, Floats]:
    """The best boxes of the verifier's first two passes, ordered by scene, and their scores."""
    objects = np.mean([len(scene.rects) for scene in scenes])
    kept = round(_BOXES_PER_SCENE + _BOXES_PER_OBJECT * objects)
    stages = [replace(stage, min_kept=kept) for stage in parts.stages[:2]]
    detector = replace(parts, stages=stages).build()
    found = list(parallel_map(partial(detect_in, detector), scenes))
    regions = Regions.grouped([scene.pixels for scene in scenes], list(map(found_rects, found)))
    return regions, np.concatenate([own.confidence for own in found])


def _with_passes(parts: DetectorParts, network: Layer) -> DetectorParts:
    """The detector with two more passes. Only the last now merges boxes in earnest."""
    *earlier, last = parts.stages
    rough = replace(last, overlap=earlier[-1].overlap, class_overlaps=())
    passes = [
        replace(own, network=len(parts.networks), previous_weight=previous, offset_weight=offset)
        for own, (previous, offset) in [
            (replace(rough, mirrored=False), _FIRST_PASS),
            (last, _SECOND_PASS),
        ]
    ]
    return replace(parts, networks=[*parts.networks, network], stages=[*earlier, rough, *passes])
