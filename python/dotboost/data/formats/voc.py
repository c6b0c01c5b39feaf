"""Pascal VOC: one XML file per image."""

from pathlib import Path
from xml.etree.ElementTree import Element

from dotboost.data.formats.entries import Entry, Mark, Reading, flag, number
from dotboost.errors import DotboostError


def read(path: Path, root: Element, reading: Reading) -> None:
    width, height = (
        number(root.findtext(f"size/{side}", "").strip() or 0) for side in ("width", "height")
    )
    # Renaming a pair of files leaves the name inside stale, so the file's own stem comes first.
    written = root.findtext("filename", "").strip()
    names = [written] if Path(written).stem == path.stem else [path.stem, written]
    reading.entries.append(
        Entry(path, names, list(map(_mark, root.findall("object"))), (width, height))
    )


def _mark(item: Element) -> Mark:
    name = item.findtext("name", "").strip()
    corners = [item.findtext(f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
    if not name or None in corners:
        raise DotboostError("an object needs a name, and a bndbox with xmin, ymin, xmax and ymax")
    x0, y0, x1, y1 = map(number, corners)
    # Pixels count from 1, and the last is included. Tools also write 0.
    left, top = (
        min(pair) - 1 if min(pair) >= 1 else min(*pair, 0) for pair in ((x0, x1), (y0, y1))
    )
    pose = item.findtext("pose", "").strip()
    metadata = None if pose in ("", "Unspecified") else {"pose": pose}
    return Mark(
        (left, top, max(x0, x1), max(y0, y1)),
        name,
        flag(item.findtext("difficult")),
        None,
        metadata,
    )
