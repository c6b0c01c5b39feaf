"""The sizes of a detector and of its training, as they follow from the labels."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from dotboost.arrays import Floats, Indices
from dotboost.data.dataset import Dataset, no_usable_box
from dotboost.detector.recipe import Recipe
from dotboost.detector.train.architecture import PRETRAINED_PIXELS, WHOLE, Architecture
from dotboost.detector.train.examples import rect_of
from dotboost.geometry import boxes

# No search starts below this size, in pixels.
_SMALLEST_SEARCH = 5.0
# A box under this share of its class's tenth percentile is a slip of the labeller.
_STRAY = 0.5
# The smallest sizes take most of a search's time. This share of the objects may lie below it, by up
# to this factor, from which the verifier can still shrink a box onto them.
_BELOW_SEARCH, _SHRINKABLE = 0.03, 1.45
# That share is less by this many objects, so that it is zero in a small set.
_SURE_COUNT = 6
# An example keeps this many times the pixels that any part of the model looks at.
_EXAMPLE_OVERSAMPLING = 1.5


@dataclass(frozen=True)
class TrainingConfig:
    """How one network is trained."""

    steps: int
    learning_rate: float
    weight_decay: float
    # The least and greatest deviation, as shares of a side, of the errors in its boxes.
    jitter: tuple[float, float]
    # The IoUs between which the objectness that it should give rises from 0 to 1.
    objectness_ramp: tuple[float, float]
    # The weight of the box offsets in the loss.
    box_weight: float
    # The shares of each batch that are copies, and candidates on objects. The rest is background.
    copy_share: float = 0.4
    near_share: float = 0.1


@dataclass(frozen=True)
class Plan:
    oriented: bool
    # The smallest object to search for, in the user's pixels.
    min_size: float
    # About how many cells cover an object's box, and how many lie beyond it on each side.
    window_cells: int
    window_margin: int
    # The most copies of the examples.
    copies: int
    # The coarse verifier and the fine one.
    networks: tuple[tuple[Architecture, TrainingConfig], ...]
    # The size at which the most demanding part of the model looks at an object.
    object_pixels: float
    # Multiplies the number of templates in a cascade.
    round_factor: int = 1

    @property
    def example_pixels(self) -> float:
        return _EXAMPLE_OVERSAMPLING * self.object_pixels


# The verifiers for objects of ordinary size.
_COARSE = Architecture(49, 4, ((3, 2, 32), (WHOLE, 1, 48)))
_FINE = Architecture(121, 6, ((2, 1, 32), (2, 2, 32), (3, 1, 48), (WHOLE, 1, 64)))
# The fine verifier's layers where the first ones fall short.
_LARGER_LAYERS = ((3, 1, 32), (3, 2, 48), (3, 1, 64), (WHOLE, 1, 96))
# By the mean of held-out AP50 and AP75, objects are hard up to the first value and easy from the
# second.
_HARD_TO_EASY = (0.82, 0.95)
# By its AP50 on photos that it has seen, a verifier underfits up to the first value, and
# does not from the second.
_UNDERFIT_TO_FIT = (0.92, 0.985)
# From this held-out accuracy, whatever it does not fit is the labels' own noise.
_ENOUGH_ACCURACY = 0.97
# Hard objects get this many times the steps more.
_MORE_STEPS = 0.4
# If the verifier underfits them, it gets this many more again: with few photos, and with many.
_UNDERFIT_STEPS, _FEW_TO_MANY = (0.8, 4.0), (10, 45)
# Photos are learned by heart sooner than their varied copies are. So hard objects count as this
# much underfit at least: up to the first number of photos, and from the second.
_UNSEEN_UNDERFIT, _FEW_PHOTOS = (1, 0.7), (12, 30)
# From this share of that, it also gets the larger layers.
_LARGER_FROM = 0.25
# From this many examples, cascades that pass on less than this share get twice the templates.
_MANY_EXAMPLES, _ENOUGH_RECALL = 150, 0.94
_COARSE_TRAINING = TrainingConfig(900, 4e-3, 0.15, (0.06, 0.16), (0.25, 0.5), 0.3)
_FINE_TRAINING = TrainingConfig(1800, 4e-3, 0.15, (0.02, 0.14), (0.35, 0.7), 0.5)
# Objects of the first size in pixels have little detail, and are known by their surroundings. For
# them each verifier has a wider margin, by these pixels, and the fine one more cells. From the
# second size up, neither does.
_SMALL_SIZES, _MORE_MARGIN, _MORE_CELLS = (20, 48), (3, 8), (0, 104)
# A window has about as many cells as the smallest object has pixels, within this range.
_WINDOW_CELLS = (64, 150)
# The most copies. Each takes about 40 kB.
_COPIES = 6000


def plan_for(data: Dataset, recipe: Recipe) -> Plan:
    labels = [label for sample in data for label in sample.repaired(None)[0].objects]
    if not labels:
        raise no_usable_box(data)
    sizes = boxes.sizes(np.array([rect_of(label, recipe.oriented)[:4] for label in labels]))
    class_id = np.array([label.class_id for label in labels])
    min_size = _smallest_size(sizes, class_id)
    smallness = float(np.interp(np.log(np.median(sizes)), np.log(_SMALL_SIZES), [1, 0]))
    coarse, fine = (
        replace(
            own, margin=own.margin + margin * smallness, cells=own.cells + round(cells * smallness)
        )
        for own, margin, cells in zip((_COARSE, _FINE), _MORE_MARGIN, _MORE_CELLS, strict=True)
    )
    networks = [(coarse, _COARSE_TRAINING), (fine, _FINE_TRAINING)]
    cells = recipe.window_cells or int(np.clip((min_size * 1.2) ** 2, *_WINDOW_CELLS))
    # A window of fewer cells gets a wider margin, and so stays as large.
    margin = 1 if recipe.window_cells else 1 + round((_WINDOW_CELLS[1] ** 0.5 - cells**0.5) / 2)
    scanned = cells**0.5 * recipe.coder.search().strides[-1]
    object_pixels = max([scanned, *(own.object_pixels for own, _ in networks if recipe.verify)])
    object_pixels = max(object_pixels, PRETRAINED_PIXELS * recipe.pretrained)
    return Plan(recipe.oriented, min_size, cells, margin, _COPIES, tuple(networks), object_pixels)


def for_stacked(plan: Plan) -> Plan:
    """The plan for classes whose boxes nearly coincide.

    A jittered copy would often lie nearer to the other object, and teach the fine verifier to
    confuse the two. It learns large errors from the candidates instead, whose nearest
    object is known.
    """
    coarse, (fine, config) = plan.networks
    config = replace(config, jitter=(0.01, 0.05), copy_share=0.3, near_share=0.25)
    return replace(plan, networks=(coarse, (fine, config)))


class Trial(NamedTuple):
    """How a first, short training went."""

    # The mean of AP50 and AP75 on held-out photos, and the AP50 on some that it learned from.
    held_out: float
    seen: float
    # The share of the held-out objects that the cascades passed on.
    recall: float


def enlarged(plan: Plan, trial: Trial, photos: float, examples: int) -> Plan | None:
    """More steps, and perhaps a larger fine verifier; or None, if the plan is accurate enough."""
    difficulty = np.interp(trial.held_out, _HARD_TO_EASY, (1, 0))
    underfit = max(
        np.interp(trial.seen, _UNDERFIT_TO_FIT, (1, 0)) * (trial.held_out < _ENOUGH_ACCURACY),
        difficulty * np.interp(photos, _FEW_PHOTOS, _UNSEEN_UNDERFIT),
    )
    if not underfit:
        return None
    more = underfit * np.interp(np.log(photos), np.log(_FEW_TO_MANY), _UNDERFIT_STEPS)
    coarse, fine = (own for own, _ in plan.networks)
    # A step with more cells takes longer, so there are fewer.
    more = difficulty * _MORE_STEPS + more * (_FINE.cells / fine.cells) ** 2.2
    configs = (replace(own, steps=round(own.steps * (1 + more))) for _, own in plan.networks)
    fine = replace(fine, hidden=_LARGER_LAYERS) if underfit >= _LARGER_FROM else fine
    networks = tuple(zip((coarse, fine), configs, strict=True))
    longer = trial.recall < _ENOUGH_RECALL and examples >= _MANY_EXAMPLES
    return replace(plan, networks=networks, round_factor=2 if longer else 1)


def _smallest_size(sizes: Floats, class_id: Indices) -> float:
    """A margin below the smallest boxes of any class; wider when there are few to go by."""
    smallest = np.inf
    for own in (sizes[class_id == index] for index in np.unique(class_id)):
        usual = own[own >= _STRAY * np.quantile(own, 0.1, method="higher")]
        below = max(0, _BELOW_SEARCH - _SURE_COUNT / len(usual))
        small = min(np.quantile(usual, below, method="lower"), _SHRINKABLE * usual.min())
        smallest = min(smallest, small * np.clip(1 - 0.6 / np.sqrt(len(own)), 0.6, 0.9))
    return max(_SMALLEST_SEARCH, float(smallest))
