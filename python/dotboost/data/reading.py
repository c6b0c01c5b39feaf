"""Reading the images of many samples, where one bad file must not end the work."""

import warnings

from dotboost.arrays import Bytes
from dotboost.data.embedded import EmbeddedImage
from dotboost.data.sample import Sample
from dotboost.errors import DotboostError, DotboostWarning, listed
from dotboost.io.pixels import ValueRange


class SkippedImages(DotboostWarning):
    """Some images could not be read.

    Attributes:
        names: Those of their samples.
    """

    names: frozenset[str]


class SampleReader:
    """Reads samples, from any thread, and keeps what was repaired or skipped for `warn`."""

    def __init__(self, value_range: ValueRange | None = None, clip: bool = True) -> None:
        """The arguments are those of `Sample.read`."""
        self._value_range, self._clip = value_range, clip
        self._repairs: dict[str, int] = {}
        self._errors: dict[str, DotboostError] = {}

    def read(self, sample: Sample) -> tuple[Bytes, Sample] | None:
        """The pixels and the repaired sample, or None if its file cannot be read.

        A bad array is the caller's mistake, and is still an error.
        """
        try:
            pixels, repaired, repairs = sample.read(self._value_range, self._clip)
        except DotboostError as error:
            if sample.path is None and not isinstance(sample.source, EmbeddedImage):
                raise
            self._errors[sample.name] = error
            return None
        self._repairs[sample.name] = repairs
        return pixels, repaired

    def warn(self) -> None:
        """Name the images that were skipped or repaired. If none could be read, raise the cause."""
        errors = [self._errors[name] for name in sorted(self._errors)]
        if errors and not self._repairs:
            raise errors[0]
        if errors:
            message = f"skipped images that cannot be read, {len(errors)} in all: {listed(errors)}"
            warning = SkippedImages(message)
            warning.names = frozenset(self._errors)
            warnings.warn(warning, stacklevel=3)
        if total := sum(self._repairs.values()):
            names = listed(sorted(name for name, count in self._repairs.items() if count))
            message = (
                f"repaired or skipped {total} empty, inverted or out-of-image boxes, in {names}"
            )
            warnings.warn(message, DotboostWarning, stacklevel=3)
