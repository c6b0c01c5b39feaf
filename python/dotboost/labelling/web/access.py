"""Who may use the server: a page of its own, on this computer, that knows the token."""

import secrets
import threading

from flask import Flask, Response, abort, redirect, request
from werkzeug.wrappers import Response as AnyResponse

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' blob:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Access:
    """The token is the first part of every path. A cookie would also go to other local ports.

    Attributes:
        launch_token: Leads to the page once. It is for the browser's command line, which other
            users of the computer can read.
    """

    def __init__(self) -> None:
        self.token, self.launch_token = secrets.token_urlsafe(16), secrets.token_urlsafe(16)
        self._launches = threading.Semaphore(1)

    def protect(self, app: Flask) -> None:
        # Another site's name can be made to resolve to this computer, but its Host stays its own.
        app.config["TRUSTED_HOSTS"] = ["127.0.0.1", "localhost"]
        app.before_request(self._check)
        app.after_request(_with_headers)

    def _check(self) -> AnyResponse | None:
        origin = f"http://{request.host}"
        if request.headers.get("Origin", origin) != origin:
            abort(403, "Requests from other sites are refused.")
        given = request.path.split("/")[1].encode()
        if secrets.compare_digest(given, self.token.encode()):
            return None
        is_launch = secrets.compare_digest(given, self.launch_token.encode())
        if is_launch and self._launches.acquire(blocking=False):
            return redirect(f"/{self.token}/")
        abort(403, "Open the whole address that `dotboost label` printed.")


def _with_headers(response: Response) -> Response:
    response.headers.update(_HEADERS)
    return response
