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

    def __str__(self) -> str:
        files = listed(self.label_files)
        if len(self.label_files) > 3:
            folders = listed(path.parent for path in self.label_files)
            files = f"{len(self.label_files)} files in {folders}"
        settings = f", with {listed(self.settings)}" if self.settings else ""
        others = [f"{name} ({count})" for name, count in self.splits.items() if name != self.split]
        rest = f"; the set {'also ' * (self.split in self.splits)}has {listed(others)}" * bool(
            others
        )
        split = f"{self.split}{rest}" if self.split else "none found, so all images were taken"
        return f"Labels: {files} ({self.format}){settings}.\nSplit: {split}."
