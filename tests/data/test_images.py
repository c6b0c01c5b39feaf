import os

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pillow_heif
import pytest
from dotboost import DotboostError, DotboostWarning
from dotboost.io.headers import read_header
from dotboost.io.images import as_pixels, decode_frames, image_files, opaque_part
from drawn import background

IMAGE = cv2.GaussianBlur(background(0), (0, 0), 1)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray(IMAGE),
        np.repeat(IMAGE, 2, axis=1)[:, ::2],
        IMAGE[::-1].copy()[::-1],
        cv2.cvtColor(IMAGE, cv2.COLOR_BGR2BGRA),
        PIL.Image.fromarray(IMAGE[..., ::-1]),
        IMAGE / 255,
        IMAGE.astype(np.float32),
        IMAGE.astype(np.int64),
        *(np.rint(IMAGE / 255 * (2**bits - 1)).astype(np.uint16) for bits in (10, 12, 16)),
    ],
)
def test_every_form_gives_the_same_pixels(form):
    np.testing.assert_array_equal(as_pixels(form), IMAGE)
    assert as_pixels(form).flags.c_contiguous


def test_a_narrow_range_is_stretched_but_noise_is_not():
    assert np.ptp(as_pixels(20_000 + 2 * IMAGE.astype(np.uint16))) == 255
    dark = np.random.default_rng(0).normal(300, 40, (200, 200)).astype(np.uint16)
    assert as_pixels(dark).std() < 6
    assert as_pixels(np.array([[0, 500, 2000]], np.uint16), (0, 1000)).tolist() == [[0, 128, 255]]


def test_exif_rotation_is_applied(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    path = tmp_path / "é 写真.JPG"
    PIL.Image.fromarray(np.rot90(IMAGE[..., ::-1])).save(path, exif=exif, quality=98, subsampling=0)
    with PIL.Image.open(path) as opened:
        for source in (path, str(path), opened):
            assert np.abs(as_pixels(source) - IMAGE.astype(int)).mean() < 2


@pytest.mark.parametrize(
    "content", [b"", b"text", cv2.imencode(".jpg", IMAGE)[1].tobytes()[:9000], None]
)
def test_an_unreadable_file_is_named(tmp_path, content):
    if content is not None:
        (tmp_path / "photo.jpg").write_bytes(content)
    with pytest.raises(DotboostError, match=r"photo\.jpg"):
        as_pixels(tmp_path / "photo.jpg")


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((4, 4), np.nan), "NaN"),
        (np.zeros((0, 4), np.uint8), "empty"),
        (np.zeros((3, 9, 9), np.uint8), "shape"),
        (np.zeros((4, 4), complex), "real numbers"),
        (None, "NoneType"),
    ],
)
def test_what_is_no_image_is_refused(image, cause):
    with pytest.raises(DotboostError, match=cause):
        as_pixels(image)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif", "avif", "heic"])
def test_pixels_alpha_and_header_agree_on_every_orientation(tmp_path, suffix):
    pillow_heif.register_heif_opener()
    stored = np.full((32, 48, 4), (200, 40, 40, 255), np.uint8)
    stored[:16, :16], stored[16:, 32:, 3] = (30, 220, 30, 255), 100
    for orientation in range(1, 9):
        image = PIL.Image.fromarray(stored[..., : 3 if suffix == "jpg" else 4])
        image.getexif()[0x0112] = orientation
        shown, path = np.asarray(PIL.ImageOps.exif_transpose(image)), tmp_path / f"a.{suffix}"
        image.save(path, exif=image.getexif().tobytes())
        assert read_header(path).upright_size == shown.shape[1::-1]
        for source in (path, image):
            assert np.abs(as_pixels(source) - shown[..., 2::-1].astype(int)).mean() < 6
            if suffix != "jpg":
                np.testing.assert_array_equal(opaque_part(source), shown[..., 3] > 127)


@pytest.mark.parametrize(
    "setting", [[], [cv2.IMWRITE_JPEG_PROGRESSIVE, 1], [cv2.IMWRITE_JPEG_RST_INTERVAL, 2]]
)
def test_a_jpeg_may_lack_its_end_marker_but_no_more(tmp_path, setting):
    whole, path = cv2.imencode(".jpg", IMAGE[:48, :64], setting)[1], tmp_path / "a.jpg"
    path.write_bytes(whole[:-2])
    np.testing.assert_array_equal(as_pixels(path), cv2.imdecode(whole, cv2.IMREAD_COLOR))
    for missing in range(4, 100):
        path.write_bytes(whole[:-missing])
        with pytest.raises(DotboostError, match="cut short"):
            as_pixels(path)


@pytest.mark.parametrize("ending", [b"\xff\xd9", bytes(100_000)], ids=["marker", "zeros"])
def test_an_ending_does_not_hide_that_a_jpeg_is_cut(tmp_path, ending):
    whole, path = cv2.imencode(".jpg", IMAGE)[1].tobytes(), tmp_path / "a.jpg"
    path.write_bytes(whole[:9000] + ending)
    with pytest.raises(DotboostError, match="cut short"):
        as_pixels(path)
    grey = np.full((32, 32, 3), 128, np.uint8)
    path.write_bytes(cv2.imencode(".jpg", grey)[1].tobytes() + b"trailer" + ending)
    np.testing.assert_array_equal(as_pixels(path), grey)


@pytest.mark.parametrize("suffix", ["gif", "webp"])
def test_an_animation_gives_each_frame_with_its_time(tmp_path, suffix):
    first, *rest = (PIL.Image.new("RGB", (20, 10), (red, 0, 0)) for red in (50, 150, 250))
    path = tmp_path / f"a.{suffix}"
    first.save(path, save_all=True, append_images=rest, duration=[100, 300, 100], lossless=True)
    frames = [(time, pixels[0, 0, 2]) for time, pixels in decode_frames(path)]
    assert frames == [(0, 50), (0.1, 150), (0.4, 250)]


def test_a_folders_other_pictures_are_named(tmp_path, monkeypatch):
    for name in ("a.JFIF", "no suffix", "labels.txt", "b.CR2", "._a.jpg", "shut/c.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        content = b"0 0.5 0.5 1 1" if "." in name[-4:] else cv2.imencode(".jpg", IMAGE)[1]
        (tmp_path / name).write_bytes(content)

    def scandir(folder, scandir=os.scandir):
        if folder.endswith("shut"):
            raise PermissionError(13, "Permission denied", folder)
        return scandir(folder)

    with monkeypatch.context() as patch, pytest.warns(DotboostWarning) as caught:
        patch.setattr(os, "scandir", scandir)
        assert image_files(tmp_path) == [tmp_path / "a.JFIF"]
    folder, files = (str(warning.message) for warning in caught)
    assert folder.endswith("shut: Permission denied")
    assert files.endswith(f"name: {tmp_path / 'b.CR2'}, {tmp_path / 'no suffix'}")
