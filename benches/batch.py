"""`dotboost detect` on thousands of JPEG files, against decoding them alone on the same cores."""

import tempfile
from pathlib import Path

import cv2
from dotboost.batch.streaming import reuse_freed_memory
from dotboost.threads import parallel_map
from publishing import table
from sets import load, on_every_core, python, seconds, trained

# At 640 x 480. Of larger ones there are fewer, with as many pixels in all.
FILES = 10_000


def row(scratch, zoom):
    """The test photos of `cells` again and again, enlarged along with their objects."""
    (pictures := scratch / f"zoom-{zoom}").mkdir()
    (detector, _), samples = trained("cells"), load("cells", "test")
    detector.save(scratch / "model")
    count = FILES // zoom**2
    files = [pictures / f"{index}.jpg" for index in range(count)]
    for file, sample in zip(files, samples, strict=False):
        image = cv2.resize(sample.image(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(file), image)
    for index in range(len(samples), count):
        files[index].hardlink_to(files[index % len(samples)])
    # Decoding gets the same relief from page faults that `stream` arranges for itself.
    reuse_freed_memory()
    decoding = seconds(lambda: sum(map(len, parallel_map(cv2.imread, map(str, files)))))
    command = ["detect", scratch / "model", pictures, "--min-size", zoom * detector.min_size]
    whole = seconds(lambda: python("-m", "dotboost", *command))
    rates = (f"{count / elapsed:.0f}" for elapsed in (decoding, whole))
    return [f"{640 * zoom} x {480 * zoom}", count, *rates, f"{decoding / whole:.0%}"]


if __name__ == "__main__":
    on_every_core(trained, ["cells"])
    with tempfile.TemporaryDirectory() as scratch:
        header = ["Size", "Files", "Decoded a second", "Searched a second", "Share"]
        table("batch", header, [row(Path(scratch), zoom) for zoom in (1, 2, 3)])
