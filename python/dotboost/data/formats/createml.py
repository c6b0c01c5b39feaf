"""Create ML's JSON, which labelImg and Roboflow also write: a list of images with centred boxes."""

from typing import Any

from dotboost.data.formats.entries import Annotation, LabelFile, class_name, from_centre, number


def recognises(document: Any) -> bool:
    return isinstance(document, list) and any(
        isinstance(image, dict)
        and image.keys() & {"image", "imagefilename"}
        and isinstance(image.get("annotations", image.get("annotation")), list)
        for image in document[:1]
    )


def read(file: LabelFile, images: list[dict[str, Any]]) -> None:
    for image in images:
        record = file.add(str(image.get("imagefilename") or image["image"]))
        for entry in image.get("annotation") or image.get("annotations") or []:
            sides = (number(entry["coordinates"][key]) for key in ("x", "y", "width", "height"))
            record.annotations.append(
                Annotation(from_centre(*sides), class_name(entry["label"]), fields=entry)
            )
