"""A saved model opens in every later release, and gives the same results at every SIMD level.

Once released, a file in saved/ is never made again. A new format version adds its own beside it.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import dotboost
import numpy as np
import pytest

SAVED = Path(__file__).parent / "saved"


def results(name):
    model, scene = dotboost.load(SAVED / f"{name}.dotboost"), SAVED / "scene.png"
    if isinstance(model, dotboost.ContextPrior):
        return model.propose(scene, 40).tolist()
    found = model.match(scene) if isinstance(model, dotboost.Matcher) else model.detect(scene)
    return np.column_stack([found.xyxy, found.confidence, found.class_id]).tolist()


EXPECTED = json.loads((SAVED / "results.json").read_text())


@pytest.mark.parametrize("level", ["best", "sse4.2", "sse2"])
def test_saved_models_keep_their_results(level):
    run = subprocess.run(
        [sys.executable, __file__],
        env={**os.environ, "DOTBOOST_SIMD": level},
        capture_output=True,
        check=True,
    )
    for name, found in json.loads(run.stdout).items():
        # Matches that score alike may come in either order.
        order = sorted if name.startswith("matcher") else list
        np.testing.assert_allclose(order(found), order(EXPECTED[name]), atol=0.05, err_msg=name)


if __name__ == "__main__":
    print(json.dumps({name: results(name) for name in EXPECTED}))
