"""An image that exists only inside a LabelMe file."""

import base64
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from dotboost.arrays import Array
from dotboost.data.formats.documents import read_json
from dotboost.errors import DotboostError
from dotboost.io.decoding import OPENCV_AS_SHOWN


@dataclass(frozen=True)
class EmbeddedImage:
    """The file is read again whenever the pixels are needed, so that a large set fits in memory."""

    file: Path

    def decode(self) -> Array:
        try:
            content = np.frombuffer(base64.b64decode(read_json(self.file)["imageData"]), np.uint8)
            pixels = cv2.imdecode(content, OPENCV_AS_SHOWN)
        except (ValueError, TypeError, KeyError, cv2.error):
            pixels = None
        if pixels is None:
            raise DotboostError(f"cannot read the image in {self.file}: it is damaged")
        return pixels
