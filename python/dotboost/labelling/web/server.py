"""The page's HTTP server, which listens on the loopback address alone."""

import logging
import socket
from contextlib import suppress
from typing import Any

from waitress import wasyncore
from waitress.server import create_server

from dotboost.errors import DotboostError
from dotboost.labelling.loop import Loop
from dotboost.labelling.trainer import Trainer
from dotboost.labelling.web.access import Access
from dotboost.labelling.web.app import create_app

_HOST = "127.0.0.1"
# More than the six connections that a browser opens, so that a save never waits for an image.
_THREADS = 8
# Room for about 200,000 boxes in one image.
_MOST_REQUEST_BYTES = 32 << 20


class Server:
    """Listens from its creation, on a free port if `port` is 0.

    Attributes:
        url: The page's address, with its token.
        launch_url: An address that leads there once.
    """

    def __init__(self, loop: Loop, trainer: Trainer, port: int = 0) -> None:
        try:
            listener = socket.create_server((_HOST, port))
        except OSError as error:
            raise DotboostError(f"cannot listen on port {port}: {error.strerror}") from error
        # Waitress warns whenever a request has to wait for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        access, origin = Access(), f"http://{_HOST}:{listener.getsockname()[1]}"
        self.url, self.launch_url = f"{origin}/{access.token}/", f"{origin}/{access.launch_token}"
        self._stopped = False
        self._sockets: dict[int, Any] = {}
        self._waitress: Any = create_server(
            create_app(loop, trainer, access),
            self._sockets,
            sockets=[listener],
            threads=_THREADS,
            max_request_body_size=_MOST_REQUEST_BYTES,
        )

    def run(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `stop`."""
        # Waitress's own `run` is this loop, without a way to end it.
        with suppress(KeyboardInterrupt):
            while not self._stopped:
                wasyncore.loop(timeout=1, map=self._sockets, count=1)
        self._waitress.task_dispatcher.shutdown()
        wasyncore.close_all(self._sockets)

    def stop(self) -> None:
        self._stopped = True
        self._waitress.pull_trigger()
