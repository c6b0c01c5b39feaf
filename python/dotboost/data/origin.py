"""Where a data set was read from."""

from dataclasses import dataclass
from pathlib import Path

from dotboost.errors import listed


@dataclass(frozen=True)
class Origin:
    """What `Dataset.load` took, and what it left."""

    format: str
    # The label files of the split that was read, and the files that gave class names or splits.
    label_files: tuple[Path, ...]
    settings: tuple[Path, ...]
    split: str | None
    # The number of images in each split that there is.
    splits: dict[str, int]
    # Every label file and image of every split: no output may replace one.
    inputs: tuple[Path, ...]
    # What was passed over or put right, as it was given in warnings.
    problems: tuple[str, ...]

    def __str__(self) -> str:
        files = listed(self.label_files)
        if len(self.label_files) > 3:
            folders = listed(path.parent for path in self.label_files)
            files = f"{len(self.label_files)} files in {folders}"
        settings = f", with {listed(self.settings)}" if self.settings else ""
        split = self.split or "none found, so every image was taken"
        if others := [f"{name} ({n})" for name, n in self.splits.items() if name != self.split]:
            split += f". The set also has {listed(others)}"
        return f"Labels: {files} ({self.format}){settings}.\nSplit: {split}."
