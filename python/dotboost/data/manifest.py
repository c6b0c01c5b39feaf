"""YOLO's `data.yaml`: the class names, and the images of each split."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dotboost.data.formats.documents import read_lines, read_text
from dotboost.data.formats.entries import blamed_on, class_name
from dotboost.data.naming import distinctive, split_in, split_named
from dotboost.errors import DotboostError
from dotboost.io.images import image_files

YAML_SUFFIXES = (".yaml", ".yml")
# How YAML spells "nothing".
_NULLS = ("", "~", "null", "None")
_MOST_CLASSES = 100_000


@dataclass(frozen=True)
class Manifest:
    path: Path
    names: list[str]
    has_keypoints: bool = False
    # The folder that the splits' paths start from, as it is written.
    base: str = ""
    # For each split, its folders of images and its files that list images, as they are written.
    sources: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Listing:
    """What a manifest's splits come to on this machine."""

    manifest: Manifest
    # The splits of each image. One that a list names need not exist.
    splits: dict[Path, set[str]] = field(default_factory=dict)
    # The folders and list files that lead to images, and the others; each with its split.
    found: list[tuple[str, Path]] = field(default_factory=list)
    lost: list[tuple[str, str]] = field(default_factory=list)


def read_manifest(path: Path) -> Manifest | None:
    """The manifest, unless the file is YAML of some other kind."""
    import yaml

    try:
        # This loader keeps every value as text: a class called "no" or "007" stays so.
        document = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise DotboostError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict) or not (
        "names" in document or {"train", "nc"} <= {*document}
    ):
        return None
    with blamed_on(path):
        sources: dict[str, list[str]] = {}
        for key in filter(split_named, document):
            # A file that also sets up training may have a table of settings under "train".
            if not isinstance(document[key], dict) and (paths := _paths(document, key)):
                sources.setdefault(str(split_named(key)), []).extend(paths)
        names, base = _names(document.get("names", [])), "".join(_paths(document, "path")[:1])
    return Manifest(path, names, bool(_paths(document, "kpt_shape")), base, sources)


def _paths(document: dict[str, Any], key: str) -> list[str]:
    value = document.get(key, [])
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(one, str) for one in values):
        raise DotboostError(f"{key} must be one value, or a list of them")
    return [one for one in values if one not in _NULLS]


def _names(names: Any) -> list[str]:
    if isinstance(names, dict):
        count = min(max(map(int, names), default=-1) + 1, _MOST_CLASSES)
        names = [names.get(str(index), str(index)) for index in range(count)]
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise DotboostError("names must list the classes")
    return list(map(class_name, names))


def list_images(manifest: Manifest, images: Path | None = None) -> Listing:
    """Find the images of each split, in this folder first if one is given."""
    listing, home = Listing(manifest), manifest.path.parent
    # Ultralytics starts `path` from a folder of its own settings, which often holds the set's.
    bases = [*_places(manifest.base, [home, home / ".."])] if manifest.base else []
    bases = [
        base
        for base in dict.fromkeys([*filter(None, [images]), *bases, home])
        if os.path.isdir(base)
    ]
    for split, sources in manifest.sources.items():
        for written in sources:
            source = next(filter(os.path.exists, _places(written, bases)), None)
            own = [] if source is None else _images_of(source, bases)
            if source is None or not any(map(os.path.isfile, own)):
                listing.lost.append((split, written))
                continue
            listing.found.append((split, source))
            for image in own:
                listing.splits.setdefault(image, set()).add(split)
    return listing


def _images_of(source: Path, bases: list[Path]) -> list[Path]:
    """The images in a folder, or those that a file lists."""
    if source.is_dir():
        return image_files(source)
    images = []
    for _, line in read_lines(source):
        places = _places(line, [source.parent, *bases], is_image=True)
        images.append(next(filter(os.path.isfile, places), source.parent / line))
    return images


def _places(written: str, bases: list[Path], is_image: bool = False) -> Iterator[Path]:
    """Where a path may lead, the likeliest first.

    It may start on another machine or in another working folder, so its first parts may be left
    off. The last folder that tells it from other paths stays: "old/val/images" is not "images".
    """
    path = written.replace("\\", "/")
    parts = path.strip("/").split("/")
    telling = [at for at, part in enumerate(parts[: len(parts) - is_image]) if distinctive(part)]
    last_start = telling[-1] if telling else len(parts) - 1
    # In an absolute path, the name before "images" may be the one that the set's folder once had.
    is_absolute = path.startswith("/") or ":" in parts[0]
    if is_absolute and "images" in parts[last_start + 1 :] and not split_in(parts[last_start]):
        last_start += 1
    # Roboflow writes "../train/images" for a folder that is beside the file.
    tails = [path[3:], path] if path.startswith("../") else [path]
    tails += ["/".join(parts[start:]) for start in range(last_start + 1)]
    for tail in tails:
        for base in bases:
            yield Path(os.path.normpath(base / tail))
