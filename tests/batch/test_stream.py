import itertools
import os
import signal

import cv2
import dotboost
import numpy as np
import pytest
from dotboost import DotboostError
from drawn import assert_same, frames
from videos import serving

IMAGES = [sample.image() for sample in frames(3, seed=1)]


def test_every_kind_of_source_in_order(detector, tmp_path):
    (tmp_path / "deep").mkdir()
    cv2.imwrite(str(tmp_path / "a[1].PNG"), IMAGES[0])
    (tmp_path / "b.jpg").write_text("not a picture")
    cv2.imwritemulti(str(tmp_path / "c.tif"), IMAGES[:2])
    video = cv2.VideoWriter(
        str(tmp_path / "deep/d.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (320, 240)
    )
    for image in IMAGES:
        video.write(image)
    video.release()
    (tmp_path / "e.mp4").write_text("not a video")

    results = list(
        dotboost.stream(detector, [tmp_path, tmp_path / "*.PNG", tmp_path / "a[1].PNG", IMAGES[2]])
    )
    seen = [
        (getattr(r.source, "stem", r.source), r.frame, r.error is None and len(r.found))
        for r in results
    ]
    assert seen == [
        ("a[1]", None, 2), ("b", None, False), ("c", 0, 2), ("c", 1, 2), ("e", None, False),
        ("d", 0, 2), ("d", 1, 2), ("d", 2, 2), ("a[1]", None, 2), ("a[1]", None, 2), (7, None, 2),
    ]  # fmt: skip
    assert "b.jpg" in str(results[1].error)
    assert_same(results[3].found, detector.detect(IMAGES[1]))
    with pytest.raises(DotboostError, match="several pages"):
        detector.detect(tmp_path / "c.tif")


def test_a_camera_is_read_by_its_index(detector, monkeypatch):
    class Camera:
        def __init__(self, index):
            self.image = IMAGES[index]

        def read(self):
            return True, self.image

        def release(self):
            pass

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    results = list(itertools.islice(dotboost.stream(detector, 1), 3))
    assert [(result.source, result.frame) for result in results] == [(1, 0), (1, 1), (1, 2)]
    assert_same(results[2].found, detector.detect(IMAGES[1]))


def test_an_endless_source_is_read_only_a_little_ahead(badge_matcher):
    dotboost.set_num_threads(2)
    taken = itertools.count()
    endless = (IMAGES[0] for _ in taken)
    assert [
        len(r.found)
        for r in itertools.islice(dotboost.stream(badge_matcher, endless, max_matches=1), 20)
    ] == [1] * 20
    assert next(taken) < 30


def test_a_generator_may_reuse_its_array(detector):
    def refilled(frame):
        for image in IMAGES * 3:
            frame[:] = image
            yield frame

    dotboost.set_num_threads(2)
    results = dotboost.stream(detector, refilled(IMAGES[0].copy()))
    for result, image in zip(results, IMAGES * 3, strict=True):
        assert_same(result.found, detector.detect(image))


def test_an_empty_folder_fails_in_its_turn(detector, tmp_path):
    dotboost.set_num_threads(2)
    results = dotboost.stream(detector, [*IMAGES, tmp_path])
    assert len(list(itertools.islice(results, 3))) == 3
    with pytest.raises(DotboostError, match="no images"):
        next(results)


def test_a_wrong_option_fails_at_once(detector):
    with pytest.raises(DotboostError, match="threshold"):
        dotboost.stream(detector, IMAGES, threshold=9)


def test_results_convert_to_supervision(two_classes, badge_matcher):
    import supervision

    image = frames(1, seed=3, kinds=("left", "right"))[0].image()
    found = two_classes.detect(image)
    converted = found.to_supervision()
    assert_same(converted, found)
    assert sorted(converted["class_name"]) == ["left", "right"]
    assert (supervision.BoxAnnotator().annotate(image.copy(), converted) != image).any()
    assert badge_matcher.match(IMAGES[0]).to_supervision()[:1]["angle"].shape == (1,)
    assert len(found[:0].to_supervision()) == 0


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_loses_nothing_when_a_worker_is_killed(detector, tmp_path):
    from distributed import Client, LocalCluster

    for index in range(600):
        cv2.imwrite(str(tmp_path / f"{index:03d}.bmp"), np.roll(IMAGES[index % 3], index, axis=0))
    (tmp_path / "300.bmp").write_text("not a picture")
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        Client(cluster) as client,
    ):
        victim = min(client.run(os.getpid).values())
        results = []
        for result in dotboost.stream(detector, tmp_path, scheduler=cluster.scheduler_address):
            results.append(result)
            if len(results) == 100:
                os.kill(victim, signal.SIGKILL)
    local = list(dotboost.stream(detector, tmp_path))
    assert [(r.source, str(r.error)) for r in results] == [(r.source, str(r.error)) for r in local]
    for ours, theirs in zip(local[301:], results[301:], strict=True):
        assert_same(ours.found, theirs.found)


@pytest.mark.filterwarnings("ignore")
def test_a_cluster_without_workers_or_scheduler_is_an_error(detector, monkeypatch):
    from distributed import LocalCluster

    limits = {"_POLL": 0.05, "_WARN": 0.1, "_GIVE_UP": 0.3, "_CONNECT": 1}
    for name, seconds in limits.items():
        monkeypatch.setattr(f"dotboost.batch.cluster.{name}_SECONDS", seconds)
    with LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None) as cluster:
        address = cluster.scheduler_address
        with pytest.warns(match="waiting"), pytest.raises(DotboostError, match="no workers"):
            next(dotboost.stream(detector, IMAGES, scheduler=address))
    with serving(lambda *_: True) as silent:
        for wrong in (address, silent):
            with pytest.raises(DotboostError, match="cannot reach the scheduler"):
                next(dotboost.stream(detector, IMAGES, scheduler=wrong))
