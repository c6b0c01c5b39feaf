"""A matcher's results taken back to its templates, to cut the objects out and to inspect them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dotboost.arrays import Bytes, Floats
from dotboost.errors import DotboostError, check_number, listed
from dotboost.matcher.alignment import align
from dotboost.matcher.differences import THRESHOLD, Differences
from dotboost.matcher.good_samples import GoodSample, Standard, standards
from dotboost.matcher.matches import Matches
from dotboost.matcher.template import Template


def _homographies(found: Matches, templates: Sequence[Template]) -> list[Floats]:
    """The matches' own, once it is sure that they are matches of these templates."""
    if not isinstance(found, Matches):
        raise DotboostError(f"found must be what match returned, got {type(found).__name__}")
    for index, name in zip(found.template_id, found.names, strict=True):
        if not 0 <= index < len(templates) or templates[index].name != name:
            raise DotboostError(f"found holds a match of {name} that is another matcher's")
    if not np.isfinite(found.homography).all():
        raise DotboostError("found holds a pose that is not finite")
    return list(found.homography)


def aligned(scene: Bytes, found: Matches, templates: Sequence[Template]) -> list[Bytes]:
    """Each object, cut out in its template's frame."""
    each = zip(_homographies(found, templates), found.template_id, strict=True)
    return [align(scene, homography, templates[index].size) for homography, index in each]


class Inspector:
    """Compares matches with their good samples, and keeps what it learns of each class."""

    def __init__(self, new_matcher: Callable[[], Any]) -> None:
        """`new_matcher` makes an empty matcher, with which one sample is found in the others."""
        self._new_matcher = new_matcher
        # By template. Templates are only ever added, so a class is current if it has them all.
        self._classes: dict[str, dict[int, Standard]] = {}

    def differences(
        self, scene: Bytes, found: Matches, templates: Sequence[Template], threshold: float | None
    ) -> Differences:
        least = THRESHOLD if threshold is None else check_number("threshold", threshold, 0, 1)
        if old := [template.name for template in templates if template.picture is None]:
            raise DotboostError(
                f"{listed(old)} was saved by release 0.1.0, without its picture: to find "
                "differences, add the pictures to a new matcher"
            )
        poses = _homographies(found, templates)
        classes = {name: self._standards(name, templates) for name in set(found.names)}
        each = zip(found.names, found.template_id.tolist(), strict=True)
        places = Differences.of(scene, found, poses, [classes[name][index] for name, index in each])
        return places[places.confidence >= least]

    def _standards(self, name: str, templates: Sequence[Template]) -> dict[int, Standard]:
        own = [index for index, template in enumerate(templates) if template.name == name]
        known = self._classes.get(name, {})
        if list(known) != own:
            samples = [_good_sample(templates[index]) for index in own]
            known = dict(zip(own, standards(samples, self._locate), strict=True))
            self._classes[name] = known
        return known

    def _locate(self, sample: GoodSample, pictures: Sequence[Bytes]) -> list[Floats | None]:
        matcher = self._new_matcher().add(sample.pixels, mask=sample.mask)
        each = (matcher.match(picture, max_matches=1) for picture in pictures)
        return [next(iter(found.homography), None) for found in each]


def _good_sample(template: Template) -> GoodSample:
    """A template's picture, with its mask if the user gave one."""
    assert template.picture and template.pixels is not None
    return GoodSample(template.pixels, template.mask if template.picture.mask_given else None)
