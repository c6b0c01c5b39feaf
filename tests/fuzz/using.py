"""Putting a model of any kind to work."""

from dotboost import Detector, Matcher
from drawn import frames

IMAGE = frames(1, seed=7)[0].image()[:, :160]


def use(model):
    repr(model)
    if isinstance(model, Detector):
        model.transfer(IMAGE, model.detect(IMAGE, threshold=0)[:1], "rescored")
    elif isinstance(model, Matcher):
        repr(model.match(IMAGE, threshold=0))
    else:
        model.propose(IMAGE, 50)
