import base64
import threading
import traceback

import av
import numpy as np
import pytest
from dotboost import DotboostError
from dotboost.io import video
from dotboost.io.urls import Url
from dotboost.io.video import read_video
from dotboost.io.video_writer import writing_video
from videos import (
    RATE,
    http_camera,
    http_file,
    number_of,
    numbered,
    rtsp_camera,
    serving,
    write_video,
)

UNEVEN = [*range(20), *range(20, 120, 5)]
KINDS = [
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mp4", "libx264", {"movflags": "frag_keyframe+empty_moov"}),
    ("a.mkv", "libx264", {}),
    ("a.mkv", "libx264", {"live": "1"}),
    ("a.webm", "libvpx", {}),
    ("a.avi", "mjpeg", {}),
    ("a.avi", "mpeg4", {}),
    ("a.wmv", "wmv2", {}),
    ("a.flv", "libx264", {}),
    ("a.ts", "libx264", {}),
]


def assert_frames(source, ticks, first=0):
    frames = list(read_video(source))
    assert [number_of(frame.pixels) - first for frame in frames] == list(range(len(ticks)))
    np.testing.assert_allclose([frame.time for frame in frames], np.divide(ticks, RATE), atol=2e-3)
    return frames


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_a_variable_rate_gives_every_frame_with_its_time(tmp_path, name, codec, options):
    assert_frames(write_video(tmp_path / name, codec, UNEVEN, **options), UNEVEN)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.ts", "a.mp4", "a.mpg"])
def test_longer_audio_is_no_fault(tmp_path, name):
    codec = "mpeg2video" if name in ("a.avi", "a.mpg") else "libx264"
    assert_frames(write_video(tmp_path / name, codec, audio=4), range(40))


def test_trimmed_joined_and_bare_recordings_are_healthy(tmp_path):
    assert_frames(write_video(tmp_path / "trimmed.mp4", ticks=range(-15, 25)), range(25), first=15)
    assert_frames(write_video(tmp_path / "bare.h264"), range(40))
    path = write_video(tmp_path / "a.ts")
    whole = path.read_bytes()
    path.write_bytes(whole * 2)
    np.testing.assert_allclose([f.time for f in read_video(path)], np.arange(80) / RATE, atol=1e-6)
    path.write_bytes(whole[188 * 12 :])
    assert_frames(path, range(30), first=10)


@pytest.mark.parametrize(("name", "codec", "options"), KINDS)
def test_a_file_that_lost_frames_ends_in_an_error(tmp_path, name, codec, options):
    path = write_video(tmp_path / name, codec, **options)
    whole = path.read_bytes()
    cuts = [whole[: int(share * len(whole))] for share in (0.5, 0.8, 0.95)]
    half, tenth = len(whole) // 2, len(whole) // 10
    holed = whole[:half] + bytes(2 * tenth) + whole[half + 2 * tenth :]
    # A hole in a WMV file leaves no trace that FFmpeg passes on.
    for content in cuts + [holed] * (name != "a.wmv"):
        path.write_bytes(content)
        frames = []
        with pytest.raises(DotboostError, match=rf"{name}.* past frame \d+"):
            frames.extend(read_video(path))
        assert len(frames) > 8


def test_a_phones_video_is_turned_upright(tmp_path):
    first, *_ = read_video(write_video(tmp_path / "a.mp4", ticks=range(2), turn=90))
    assert np.abs(first.pixels - np.rot90(numbered(0)).astype(int)).mean() < 8


def test_a_playlist_named_as_a_video_reaches_no_server(tmp_path):
    asked = []
    with serving(lambda heading, _: asked.append(heading)) as host:
        lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", "#EXTINF:1,", f"http://{host}/a.ts"]
        (tmp_path / "a.mp4").write_text("\n".join([*lines, "#EXT-X-ENDLIST\n"]))
        with pytest.raises(DotboostError, match=r"a\.mp4"):
            next(read_video(tmp_path / "a.mp4"))
    assert not asked


def test_a_written_video_keeps_its_times_and_its_first_size(tmp_path):
    with writing_video(tmp_path / "a.mp4") as add:
        for index, tick in enumerate(UNEVEN):
            add(numbered(index)[: 63 - index % 2, :95], tick / RATE)
    assert {f.pixels.shape for f in assert_frames(tmp_path / "a.mp4", UNEVEN)} == {(63, 95, 3)}
    with av.open(tmp_path / "a.mp4") as file:
        assert file.duration == 120 * av.time_base // RATE


def test_rtsp_is_read_and_its_password_is_never_shown():
    with serving(rtsp_camera(30, base64.b64encode(b"me:hunter2").decode())) as host:
        frames = list(read_video(Url(f"rtsp://me:hunter2@{host}/main")))
        wrong = Url(f"rtsp://me:hunter3@{host}/main")
        with pytest.raises(DotboostError, match=f"rtsp://{host}/main: .*401") as caught:
            next(read_video(wrong))
    assert "hunter" not in "".join(traceback.format_exception(caught.value)) + repr(wrong)
    assert [(number_of(f.pixels), f.live) for f in frames] == [(i, True) for i in range(30)]
    np.testing.assert_allclose([f.time for f in frames], np.arange(30) / RATE, atol=1e-6)


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4"])
def test_a_file_over_http_is_not_live_and_must_arrive_whole(tmp_path, name):
    content = write_video(tmp_path / name, **dict(KINDS[0][2] if "4" in name else {})).read_bytes()
    with serving(http_file(content)) as host:
        assert not assert_frames(Url(f"http://{host}/{name}"), range(40))[0].live
    with serving(http_file(content, len(content) // 2)) as host, pytest.raises(DotboostError):
        list(read_video(Url(f"http://{host}/{name}")))


def test_a_camera_that_falls_silent_is_an_error(monkeypatch):
    monkeypatch.setattr(video, "_TIMEOUT_SECONDS", 0.5)
    over, frames = threading.Event(), []

    def images():
        yield from map(numbered, range(45))
        over.wait(10)

    with serving(http_camera(images)) as host, pytest.raises(DotboostError, match="sent nothing"):
        frames.extend(read_video(Url(f"http://{host}/")))
    over.set()
    assert [number_of(frame.pixels) for frame in frames] == list(range(45))


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:a@b@cam:554/1", "rtsp://cam:554/1"),
        ("rtsp://me:a/b#c@cam/1", "rtsp://cam/1"),
        ("http://cam:80/a@2x.mp4", "http://cam:80/a@2x.mp4"),
        ("http://cam/v?channel=2&pwd=x&Access_Token=y", "http://cam/v?channel=2&pwd=***&Access_Token=***"),
        ("rtsp://cam/user=me&password=x&channel=1", "rtsp://cam/user=me&password=***&channel=1"),
    ],
)  # fmt: skip
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert str(Url(address)) == shown
