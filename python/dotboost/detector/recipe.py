"""The settings of the one training pipeline."""

from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

from dotboost.dot.coder import Coder
from dotboost.errors import DotboostError, check_choice, check_fields, check_integer
from dotboost.io.files import PathLike, as_path

MASKS = ("none", "outline", "region", "bit")
_WHOLE_NUMBERS = {
    "cell_pixels": (1, 16),
    "gradient_threshold": (0, 1000),
    "layers_per_octave": (1, 16),
    "strides_per_layer": (1, 8),
    "row_step": (1, 4),
    "shapes": (1, 8),
    "examples": (0, 10_000),
    "negative_examples": (0, 10_000),
    # A similarity is counted in one byte, in which only a perfect match of 256 is cut to 255.
    "template_cells": (4, 256),
    "copies": (0, 1000),
    "candidates": (1, 10_000),
}
_NUMBERS: dict[str, tuple[float, float]] = {
    "rotation": (0, 180),
    "local_contrast": (0, 2),
    "effort": (0.01, 100),
}
_CHOICES: dict[str, tuple[object, ...]] = {
    "flip": ("auto", True, False),
    "votes": ("table", "threshold"),
    "contrast_templates": (True, False),
    "cascade": (True, False),
    "verify": (True, False),
    "oriented": (True, False),
    "pretrained": (True, False),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How a detector is trained. Most users need only the first four settings, or `accurate()`.

    Attributes:
        flip: Whether a mirrored object is still the object. "auto" decides for each class from
            its examples, and does the same for quarter turns.
        rotation: Objects may be turned by up to this many degrees either way; 180 is any angle.
        oriented: Learn turned boxes, from turned labels or outlines. Objects are then taken to lie
            at any angle, unless `rotation` names a range.
        effort: Multiplies the time spent training the verifier.
        pretrained: Add a last stage that starts from a pretrained network: see `accurate`.
        weights: The folder that holds that network, in place of the model hub.
        cell_pixels: The side of a cell.
        gradient_threshold: The least Sobel magnitude that counts as a gradient.
        local_contrast: A gradient must also exceed this share of the mean around it.
        layers_per_octave: How often the image is resized for each doubling of object size.
        strides_per_layer: How many object sizes each resized image serves.
        window_cells: About how many cells cover an object's box. By default 150, and fewer for
            objects of a few pixels.
        row_step: Windows start on every row of cells, or every second one, and so on.
        shapes: The most window shapes. Each has a cascade of its own.
        contrast_templates: Offer the booster, each round, templates of the bits that best part the
            weighted positives from the negatives.
        examples: How many positives give templates of their own.
        negative_examples: How many negatives do.
        masks: The masks tried on each positive's template: "none", "outline", "region", "bit".
        views: The number of view clusters for learning masks. With 1, neighbours are used instead.
        template_cells: The most cells in a template.
        votes: "table" for Real AdaBoost, "threshold" for discrete AdaBoost.
        rounds: The number of templates in each pass. False alarms are mined between passes.
        copies: How many varied copies of each object to train on.
        cascade: Drop a window as soon as its running score falls behind.
        candidates: About how many false windows per small image the cascade may pass on.
            Crowded images get more.
        verify: Refine and verify the cascade's candidates with small networks.
    """

    flip: bool | Literal["auto"] = "auto"
    rotation: float = 0.0
    oriented: bool = False
    effort: float = 1.0
    pretrained: bool = False
    weights: PathLike | None = None

    cell_pixels: int = 2
    gradient_threshold: int = 12
    local_contrast: float = 0.6
    layers_per_octave: int = 1
    strides_per_layer: int = 3
    window_cells: int | None = None
    row_step: int = 2
    shapes: int = 4

    contrast_templates: bool = True
    examples: int = 0
    negative_examples: int = 0
    masks: tuple[str, ...] = ("region", "bit")
    views: int | Literal["auto"] = "auto"
    template_cells: int = 32

    votes: Literal["table", "threshold"] = "table"
    rounds: tuple[int, ...] = (12, 24, 40)
    copies: int = 40
    cascade: bool = True
    candidates: int = 60
    verify: bool = True

    @classmethod
    def accurate(cls, weights: PathLike | None = None, **changes: Any) -> Self:
        """The default, with a last stage that starts from a small network trained on ImageNet.

        Args:
            weights: A folder that holds the network. By default it comes from the model hub, once.
        """
        return cls(pretrained=True, weights=weights, **changes)

    @classmethod
    def paper(cls, **changes: Any) -> Self:
        """The method as Rios-Cabrera and Tuytelaars published it (CVIU 120, 2014)."""
        published = cls(
            cell_pixels=5,
            gradient_threshold=40,
            local_contrast=0,
            layers_per_octave=5,
            strides_per_layer=1,
            window_cells=320,
            row_step=1,
            shapes=1,
            contrast_templates=False,
            examples=120,
            negative_examples=300,
            template_cells=256,
            votes="threshold",
            rounds=(40, 100, 250),
            copies=0,
            verify=False,
        )
        return replace(published, **changes)

    def __post_init__(self) -> None:
        counted = (
            {} if isinstance(self.views, str) and self.views == "auto" else {"views": (1, 100)}
        )
        counted |= {} if self.window_cells is None else {"window_cells": (16, 2000)}
        check_fields(self, _WHOLE_NUMBERS | counted, _NUMBERS, _CHOICES)
        for name in ("rounds", "masks"):
            if not isinstance(getattr(self, name), tuple | list) or not getattr(self, name):
                raise DotboostError(f"{name} must be a tuple with at least one entry")
        vars(self).update(
            rounds=tuple(check_integer("each of rounds", n, 1, 2000) for n in self.rounds),
            masks=tuple(check_choice("each of masks", mask, MASKS) for mask in self.masks),
        )
        if not self.contrast_templates and not self.examples:
            raise DotboostError("a recipe needs templates: set examples or contrast_templates")
        if self.pretrained and not self.verify:
            raise DotboostError("a pretrained stage follows the verifier, so it needs verify=True")
        if self.weights is not None:
            vars(self).update(weights=as_path(self.weights, "weights"))
            if not self.pretrained:
                raise DotboostError(
                    "weights are for a pretrained stage: use Recipe.accurate(weights)"
                )

    def without_effect(self) -> list[str]:
        """A sentence for each setting that was changed, but that the others leave unused."""
        needs = {
            "effort": (self.verify, "verify=True"),
            "masks": (self.examples, "examples above 0"),
            "views": (self.examples, "examples above 0"),
        }
        return [
            f"{name} has no effect without {other}"
            for name, (used, other) in needs.items()
            if not used and getattr(self, name) != getattr(type(self), name)
        ]

    def for_saving(self) -> Self:
        """The recipe as a model keeps it: without the folder, which is the user's own affair."""
        return replace(self, weights=None)

    @property
    def coder(self) -> Coder:
        """The settings by which pixels become cells."""
        return Coder(**{field.name: getattr(self, field.name) for field in fields(Coder)})

    @property
    def size_step(self) -> float:
        """The ratio between one object size of the search and the next."""
        return 2 ** (1 / (self.layers_per_octave * self.strides_per_layer))
