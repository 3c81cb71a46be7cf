"""The app on a loopback port, with a reader whose results and pace a test decides."""

import socket
import threading
import time
from contextlib import contextmanager
from unittest import mock

import uvicorn

from iats_d2.app import create_app

PATIENCE = 60


def word(text, line=0, sure=True, left=100, block=0):
    top, right = 40 + 50 * line, left + 120
    polygon = [[left, top], [right, top], [right, top + 40], [left, top + 40]]
    return {"text": text, "sure": sure, "line": line, "block": block, "polygon": polygon}


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


class StandInReader:
    """Finds its ``words`` in any photo, once ``free`` is set, and lists the photos' ``widths``."""

    def __init__(self):
        self.words, self.widths, self.free = [], [], threading.Event()
        self.free.set()

    def __call__(self, _model, name, photo):
        words, (height, width) = self.words, photo.shape[:2]
        self.widths.append(width)
        self.free.wait(PATIENCE)
        return {"file_name": name, "width": width, "height": height, "instances": words}


@contextmanager
def serving_stand_in(token=None):
    """The reader, the port and the uvicorn server."""
    reader = StandInReader()
    server = uvicorn.Server(uvicorn.Config(create_app(None, token), log_level="warning"))
    with (
        mock.patch("iats_d2.app.server.read_words", reader),
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield reader, listener.getsockname()[1], server
        finally:
            reader.free.set()
            server.should_exit = True
            thread.join()
