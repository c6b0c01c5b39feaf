import cv2
import numpy as np
import PIL.Image
import pytest
from dotboost import DotboostError
from dotboost.io.images import as_pixels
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
