"""CVAT's XML of a job, a task or a project, for images or for the frames of videos."""

from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from dotboost.data.formats import run_lengths
from dotboost.data.formats.entries import (
    Annotation,
    ImageRecord,
    LabelFile,
    class_name,
    flag,
    from_corner,
    number,
    points,
)
from dotboost.errors import DotboostError
from dotboost.geometry.outlines import ellipse, trace

# Over nine hours at 30 frames a second.
_MOST_FRAMES = 1_000_000


def read(file: LabelFile, root: Element) -> None:
    file.classes += [name.text for name in root.findall("meta/*/labels/label/name") if name.text]
    for image in root.findall("image"):
        size = (number(image.get("width", 0)), number(image.get("height", 0)))
        record = _add_image(file, image.attrib["name"], image.get("subset", ""))
        record.size = size
        for shape in image:
            _add_shape(file, record, shape, shape.get("label"))
    if not file.records:
        _read_videos(file, root)


def _add_image(file: LabelFile, name: str, subset: str) -> ImageRecord:
    """A project keeps each subset's images in a folder of that name. "default" is no split."""
    path = f"{subset}/{name}" if subset else name
    return file.add(path, subset="" if subset == "default" else subset)


def _read_videos(file: LabelFile, root: Element) -> None:
    frames: dict[tuple[str, int], ImageRecord] = {}

    def record_of(subset: str, frame: int) -> ImageRecord:
        if (subset, frame) not in frames:
            frames[subset, frame] = _add_image(file, f"frame_{frame:06d}", subset)
            frames[subset, frame].optional = True
        return frames[subset, frame]

    for subset, frame, size in _declared_frames(root):
        record_of(subset, frame).size = size
    for track in root.findall("track"):
        for shape in track:
            record = record_of(track.get("subset", ""), int(shape.attrib["frame"]))
            if not flag(shape.get("outside")):
                record.optional = False
                _add_shape(file, record, shape, track.get("label"))
    file.records = [frames[key] for key in sorted(frames)]


def _declared_frames(root: Element) -> Iterator[tuple[str, int, tuple[float, float]]]:
    """The subset, number and size of every frame, whether or not a track passes through it."""
    project = root.findall("meta/project/tasks/task")
    # In a project, the frames of a subset's tasks are numbered on from one task to the next.
    offsets = Counter[str]()
    for task in project or root.findall("meta/task") or root.findall("meta/job"):
        subset = (task.findtext("subset") or "default") if project else ""
        start, count = (int(task.findtext(key) or 0) for key in ("start_frame", "size"))
        step = int(task.findtext("frame_filter", "").partition("=")[2] or 1)
        if count + offsets.total() > _MOST_FRAMES:
            raise DotboostError(f"it has over {_MOST_FRAMES} frames")
        width, height = (
            number(task.findtext(side) or root.findtext(f"meta/{side}") or 0)
            for side in ("original_size/width", "original_size/height")
        )
        for index in range(count):
            yield subset, offsets[subset] + start + index * step, (width, height)
        offsets[subset] += start + count * step


def _add_shape(file: LabelFile, record: ImageRecord, shape: Element, name: str | None) -> None:
    if annotation := _annotation(shape, class_name(name)):
        fields = {item.get("name", ""): item.text for item in shape.findall("attribute")}
        record.annotations.append(annotation._replace(fields=shape.attrib | fields))
    elif shape.tag != "tag":
        file.pass_over(shape.tag, record.names[0])


def _annotation(shape: Element, name: str) -> Annotation | None:
    def values(*keys: str) -> list[float]:
        return [number(shape.attrib[key]) for key in keys]

    degrees = number(shape.get("rotation", 0))
    if shape.tag == "box":
        x0, y0, x1, y1 = values("xtl", "ytl", "xbr", "ybr")
        return Annotation((x0, y0, x1, y1), name).rotated(degrees)
    if shape.tag == "polygon":
        corners = [pair.split(",") for pair in shape.attrib["points"].split(";")]
        return Annotation.around([points(corners)], name)
    if shape.tag == "ellipse":
        return Annotation.around([ellipse(values("cx", "cy"), values("rx", "ry"), degrees)], name)
    if shape.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        runs = [int(run) for run in shape.get("rle", "").replace(",", " ").split()]
        # Early versions wrote sides that were one short.
        if sum(runs) == (width + 1) * (height + 1):
            width, height = width + 1, height + 1
        pieces = trace(run_lengths.decode(runs, int(height), int(width))) if runs else []
        outline = [piece + points([left, top]) for piece in pieces]
        return Annotation(from_corner(left, top, width, height), name, outline=outline or None)
    return None
