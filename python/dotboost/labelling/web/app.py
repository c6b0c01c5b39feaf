"""The routes. Images are asked for by number, so no request ever names a file of the folder."""

import mimetypes
from typing import Any

import cv2
from flask import Blueprint, Flask, Response, abort, current_app, request
from werkzeug.exceptions import HTTPException

from dotboost.data.formats.entries import blamed_on
from dotboost.errors import DotboostError
from dotboost.labelling.loop import FEWEST_BOXES, Loop
from dotboost.labelling.store import Conflict, Store
from dotboost.labelling.trainer import Trainer
from dotboost.labelling.training import LEAST_CONFIDENCE
from dotboost.labelling.web import messages
from dotboost.labelling.web.access import Access
from dotboost.labelling.web.messages import Json

# Larger images go to the page as JPEG, which is ten times quicker to encode than PNG.
_MOST_LOSSLESS_PIXELS = 2_000_000
_LONGEST_JPEG_SIDE = 65_500
# The most doubts that the page is told of at once.
_MOST_DOUBTS = 200


def create_app(loop: Loop, trainer: Trainer, access: Access) -> Flask:
    # Windows' registry may call scripts plain text, and a browser runs no such module.
    mimetypes.add_type("text/javascript", ".js")
    prefix = f"/{access.token}"
    app = Flask(__name__, static_url_path=f"{prefix}/static")
    access.protect(app)
    app.add_url_rule(f"{prefix}/", "page", lambda: current_app.send_static_file("index.html"))
    for routes in (_label_routes(loop, trainer), _model_routes(loop, trainer)):
        app.register_blueprint(routes, url_prefix=f"{prefix}/api")
    app.register_error_handler(Conflict, lambda error: _refusal(str(error), 409))
    app.register_error_handler(DotboostError, lambda error: _refusal(str(error), 400))
    app.register_error_handler(HTTPException, lambda error: _refusal(error.description, error.code))
    return app


def _label_routes(loop: Loop, trainer: Trainer) -> Blueprint:
    routes, store = Blueprint("labels", __name__), loop.store

    @routes.get("/folder")
    def folder() -> Json:
        start = len(store.root.parts)
        return {
            "name": store.root.name,
            "images": ["/".join(path.parts[start:]) for path in store.images],
            "labelsPath": str(store.path),
            "modelPath": str(trainer.model_path),
            "fewestBoxes": FEWEST_BOXES,
            "leastConfidence": LEAST_CONFIDENCE,
        }

    @routes.get("/summary")
    def summary() -> Json:
        return messages.summary_message(store)

    @routes.get("/images/<int:index>/pixels")
    def pixels(index: int) -> Response:
        """The image as the detector sees it: upright, in 8 bits, whatever its format."""
        image = store.pixels(_checked(index, store), loop.training.value_range)
        height, width = image.shape[:2]
        lossy = height * width > _MOST_LOSSLESS_PIXELS and max(height, width) <= _LONGEST_JPEG_SIDE
        kind = "jpeg" if lossy else "png"
        return Response(cv2.imencode(f".{kind}", image)[1].tobytes(), mimetype=f"image/{kind}")

    @routes.get("/images/<int:index>/labels")
    def labels(index: int) -> Json:
        return messages.labels_message(*store.read(_checked(index, store)))

    @routes.put("/images/<int:index>/labels")
    def edit(index: int) -> Json:
        store.edit(_checked(index, store), *messages.parse_edit(request.get_json()))
        trainer.labels_changed()
        return {}

    @routes.post("/classes")
    def add_class() -> Json:
        return {"classId": store.add_class(_field("name"))}

    @routes.patch("/classes")
    def rename_class() -> Json:
        store.rename_class(_field("old"), _field("name"))
        return {}

    return routes


def _model_routes(loop: Loop, trainer: Trainer) -> Blueprint:
    routes, store = Blueprint("model", __name__), loop.store

    @routes.get("/status")
    def status() -> Json:
        current, activity, doubts = loop.round, trainer.activity, loop.doubts()
        model = current and {
            "number": current.number,
            "threshold": current.model.detector.threshold,
        }
        return {
            "version": store.version,
            "model": model,
            "task": activity.task,
            "step": activity.step,
            "share": activity.share,
            "final": activity.final,
            "savedVersion": activity.saved_version,
            "error": activity.error,
            "estimates": loop.estimates,
            "doubtCount": len(doubts),
            "doubts": [messages.doubt_message(*pair) for pair in doubts[:_MOST_DOUBTS]],
        }

    @routes.get("/images/<int:index>/suggestions")
    def suggestions(index: int) -> Json:
        _, revision = store.read(_checked(index, store))
        found = loop.suggestions(index)
        return {"revision": revision, "suggestions": messages.suggestions_message(found)}

    @routes.post("/next")
    def next_image() -> Json:
        return {"image": loop.next_image(request.args.get("after", type=int))}

    @routes.post("/final")
    def train_final() -> Json:
        trainer.request_final()
        return {}

    return routes


def _checked(index: int, store: Store) -> int:
    return index if index < len(store.images) else abort(404, f"There is no image {index}.")


def _field(name: str) -> Any:
    with blamed_on("the request"):
        return request.get_json()[name]


def _refusal(message: str, status: int) -> Response:
    return Response(message, status, mimetype="text/plain")
