"""Count the objects that cross a line in a video. It needs the package `trackers`.

python examples/count_crossings.py MODEL VIDEO X0 Y0 X1 Y1 [--picture FILE]
"""

import argparse
from collections import Counter
from contextlib import suppress

import cv2
import dotboost
import supervision as sv
from trackers import ByteTrackTracker


def count_crossings(model, video, start, end, picture=None):
    """For each class, the objects that crossed the line, less those that crossed back.

    Seen from `start` towards `end`, a crossing counts if it is from right to left. `picture` names
    a file for the frame of the last crossing.
    """
    # The model has applied its own threshold, so whatever it reports may start a track.
    tracker = ByteTrackTracker(track_activation_threshold=0, high_conf_det_threshold=0)
    line = sv.LineZone(sv.Point(*start), sv.Point(*end), triggering_anchors=[sv.Position.CENTER])
    counts, last = Counter(), None
    # A camera has no other end than Ctrl-C.
    with suppress(KeyboardInterrupt):
        for result in dotboost.stream(model, video, keep_images=bool(picture)):
            if result.error:
                raise result.error
            tracked = tracker.update(result.found.to_supervision(), timestamp=result.time)
            # A track has the id -1 until it has lasted two frames.
            tracked = tracked[tracked.tracker_id >= 0]
            forth, back = line.trigger(tracked)
            counts.update(model.class_names[i] for i in tracked.class_id[forth])
            counts.subtract(model.class_names[i] for i in tracked.class_id[back])
            if forth.any():
                last = result.image, tracked
    if picture and last:
        cv2.imwrite(str(picture), drawn(*last, line, counts))
    return counts


def drawn(image, tracked, line, counts):
    """A frame with its tracks, the line and the counts."""
    sv.BoxAnnotator().annotate(image, tracked)
    labels = [f"#{track}" for track in tracked.tracker_id]
    sv.LabelAnnotator(text_scale=0.4, text_padding=2).annotate(image, tracked, labels)
    sv.draw_line(image, line.vector.start, line.vector.end, sv.Color.YELLOW)
    for row, (name, count) in enumerate(sorted(counts.items())):
        place = (10, 25 + 25 * row)
        cv2.putText(image, f"{name}: {count}", place, cv2.FONT_HERSHEY_SIMPLEX, 0.6, (0, 255, 255))
    return image


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("model", help="a saved detector or matcher")
    parser.add_argument("video", help="a file, a stream's address, or a camera's index")
    parser.add_argument("line", nargs=4, type=float, help="its ends: x0 y0 x1 y1")
    parser.add_argument("--picture", help="a file for the frame of the last crossing")
    given = parser.parse_args()
    video = int(given.video) if given.video.isdecimal() else given.video
    try:
        model, start, end = dotboost.load(given.model), given.line[:2], given.line[2:]
        for name, count in sorted(count_crossings(model, video, start, end, given.picture).items()):
            print(name, count)
    except dotboost.DotboostError as error:
        parser.exit(1, f"Error: {error}\n")
