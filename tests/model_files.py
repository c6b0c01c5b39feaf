"""A reader and a writer of model files, made from docs/model-file.md and not from the core."""

import hashlib
import json
from dataclasses import dataclass

import numpy as np
import safetensors.numpy


@dataclass
class ModelFile:
    header: dict
    arrays: dict

    @classmethod
    def parse(cls, content):
        length = int.from_bytes(content[:8], "little")
        header = json.loads(json.loads(content[8 : 8 + length])["__metadata__"]["dotboost"])
        del header["sha256"]
        return cls(header, safetensors.numpy.load(content))

    @property
    def settings(self):
        return self.header["settings"]

    def to_bytes(self, text=None):
        """The file, with a valid checksum. `text` is the header's JSON, if not the usual."""
        text = text or json.dumps(self.header, sort_keys=True)
        arrays = {name: np.ascontiguousarray(self.arrays[name]) for name in sorted(self.arrays)}
        layout = {name: [array.dtype.name, array.shape] for name, array in arrays.items()}
        digest = hashlib.sha256(f"[{text}, {json.dumps(layout)}]".encode())
        for array in arrays.values():
            digest.update(array.tobytes())
        signed = f'{text[:-1]}, "sha256": "{digest.hexdigest()}"}}'
        return safetensors.numpy.save(arrays, {"dotboost": signed})


def leaves(value):
    """Each value in nested settings that is no list or dictionary, as its holder and its key."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        if isinstance(value[key], dict | list):
            yield from leaves(value[key])
        else:
            yield value, key
