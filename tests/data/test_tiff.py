import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from dotboost import DotboostError
from dotboost.io.headers import read_header
from dotboost.io.images import as_pixels, decode, decode_frames
from drawn import background

BGR = cv2.GaussianBlur(background(0), (0, 0), 2)[:48, :80]
RGB, GREY = BGR[..., ::-1], BGR[..., 1]
PLANES = np.moveaxis(RGB, 2, 0)
STACK = np.stack([GREY // 2 + page for page in range(5)])
RAMP = np.arange(256, dtype=np.uint16) * 257
PLANAR = {"photometric": "rgb", "planarconfig": "separate"}


@pytest.mark.parametrize(
    ("stored", "options", "shown"),
    [
        *((RGB, {"compression": name}, BGR) for name in ("lzw", "zstd", "deflate", "packbits")),
        (RGB, {"bigtiff": True, "tile": (16, 16)}, BGR),
        (PLANES * np.uint16(257), {**PLANAR, "byteorder": ">"}, BGR * np.uint16(257)),
        (PLANES / np.float32(255), PLANAR, BGR / np.float32(255)),
        (np.dstack([RGB, GREY]), {"photometric": "rgb", "extrasamples": [2]}, BGR),
        (np.dstack([RGB, RGB]), {"photometric": "minisblack", "planarconfig": "contig"}, BGR),
        (np.dstack([GREY, ~GREY]), {"photometric": "minisblack", "extrasamples": [2]}, GREY),
        (~GREY, {"photometric": "miniswhite"}, GREY),
        (~(GREY * np.uint16(257)), {"photometric": "miniswhite"}, GREY * np.uint16(257)),
        (1 - GREY / 256, {"photometric": "miniswhite"}, GREY / 256),
        (GREY > 120, {"photometric": "miniswhite"}, 255 * (GREY <= 120)),
        (GREY, {"colormap": [RAMP, ~RAMP, 0 * RAMP]}, np.dstack([0 * GREY, ~GREY, GREY])),
        (np.dstack([~RGB, 0 * GREY]), {"photometric": "separated"}, BGR),
    ],
)
def test_a_page_is_read_as_a_viewer_shows_it(tmp_path, stored, options, shown):
    tifffile.imwrite(tmp_path / "a.tif", stored, **options)
    np.testing.assert_array_equal(decode(tmp_path / "a.tif"), shown)
    assert read_header(tmp_path / "a.tif") == (80, 48, 1)
    assert not list(decode_frames(tmp_path / "a.tif"))


def test_four_bits_fill_the_range(tmp_path):
    # Two pixels in each byte, under tags that are then made to say so.
    tifffile.imwrite(tmp_path / "a.tif", np.array([[0x0F, 0x5A]], np.uint8), metadata=None)
    with tifffile.TiffFile(tmp_path / "a.tif", mode="r+") as file:
        for tag in ("BitsPerSample", "ImageWidth"):
            file.pages.first.tags[tag].overwrite(4)
    assert decode(tmp_path / "a.tif").tolist() == [[0, 255, 85, 170]]


@pytest.mark.parametrize("compression", [None, "jpeg"])
def test_luma_and_chroma_become_bgr(tmp_path, compression):
    PIL.Image.fromarray(RGB).convert("YCbCr").save(tmp_path / "a.tif", compression=compression)
    assert np.abs(as_pixels(tmp_path / "a.tif") - BGR.astype(int)).mean() < 3


@pytest.mark.parametrize(
    "options",
    [{}, {"imagej": True}, {"imagej": True, "truncate": True}, {"volumetric": True}, {"ome": True}],
)
def test_each_page_of_a_stack_is_a_frame(tmp_path, options):
    tifffile.imwrite(tmp_path / "a.tif", STACK, **options)
    np.testing.assert_array_equal([page for _, page in decode_frames(tmp_path / "a.tif")], STACK)


@pytest.mark.parametrize("marked", [0, 1])
def test_previews_are_not_frames_but_small_pages_are(tmp_path, marked):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for page in STACK[:2]:
            file.write(page)
            for step in (2, 7):
                file.write(page[::step, ::step], subfiletype=marked)
        file.write(GREY[:20, :10])
    shapes = [page.shape for _, page in decode_frames(tmp_path / "a.tif")]
    assert shapes == [(48, 80), (48, 80), (20, 10)]


def test_a_preview_may_come_first(tmp_path):
    for below in (0, 1):
        with tifffile.TiffWriter(tmp_path / "a.tif") as file:
            file.write(GREY[::4, ::4], subfiletype=1, subifds=below)
            file.write(GREY)
        np.testing.assert_array_equal(as_pixels(tmp_path / "a.tif"), GREY)


@pytest.mark.parametrize(
    "options", [{}, {"compression": "lzw"}, {"imagej": True, "truncate": True}]
)
def test_a_stack_that_is_cut_short_is_an_error(tmp_path, options):
    path = tmp_path / "a.tif"
    tifffile.imwrite(path, STACK, **options)
    whole = path.read_bytes()
    for length in [6, 100, 1000, *range(len(whole) // 2, len(whole) - 200, 499)]:
        path.write_bytes(whole[:length])
        with pytest.raises(DotboostError, match=r"a\.tif.*cut short"):
            list(decode_frames(path)) or decode(path)


def test_each_page_of_a_long_stack_is_parsed_once(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((200, 8, 8), np.uint8))
    parsed, parse = [], tifffile.TiffPage.__init__
    monkeypatch.setattr(
        tifffile.TiffPage, "__init__", lambda *a, **k: parsed.append(parse(*a, **k))
    )
    assert len(list(decode_frames(tmp_path / "a.tif"))) == len(parsed) == 200
