import os
import socket
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from types import SimpleNamespace
from urllib.parse import unquote, urlsplit

import numpy as np
import pandas as pd
import pytest

from lad_core.data import catalogue
from lad_core.reading.options import ReadOptions
from lad_core.reading.table import read_table


@pytest.fixture(autouse=True)
def loopback_only(monkeypatch):
    """A test that would reach another host fails before its name is looked up."""
    look_up = socket.getaddrinfo

    def guarded(host, *args, **options):
        if host != "127.0.0.1":
            pytest.fail(f"tried to reach {host}")
        return look_up(host, *args, **options)

    monkeypatch.setattr(socket, "getaddrinfo", guarded)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def plant():
    """A small generated table with a column of each kind."""
    random = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "time": pd.date_range("2024-01-10", periods=60, freq="7h"),
            "site": random.choice(["Zürich", "North, upper", "east"], 60),
            "power": random.normal(1500, 900, 60).round(2),
            "ratio": random.random(60).round(3),
            "label": (np.arange(60) % 6 == 0).astype(int),
        }
    )


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table([path], ReadOptions(**options))

    return read


@pytest.fixture
def assert_same():
    def assert_same(table, expected):
        assert list(table.frame.columns) == list(expected.columns)
        for name in expected:
            assert table.frame[name].tolist() == expected[name].tolist(), name

    return assert_same


@pytest.fixture
def server(monkeypatch):
    """A loopback server. `replies` maps a path to its bytes, or to its bytes and the length that is claimed.

    A number is a status, a function answers by itself, and a list has a reply for each request in turn.
    """
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = unquote(urlsplit(self.path).path)
            running.requests.append(path)
            reply = running.replies.get(path)
            reply = reply.pop(0) if isinstance(reply, list) else reply
            if callable(reply):
                return reply(self)
            if reply is None or isinstance(reply, int):
                return self.send_error(reply or 404)
            body, length = reply if isinstance(reply, tuple) else (reply, len(reply))
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.replies, running.requests = {}, []
        running.address = f"http://127.0.0.1:{running.server_port}"
        Thread(target=running.serve_forever, args=(0.01,)).start()
        yield running
        running.shutdown()


@pytest.fixture
def hub(server, monkeypatch):
    monkeypatch.setenv("HF_ENDPOINT", server.address)
    return server


@pytest.fixture
def remote(server, plant, monkeypatch):
    """A catalogue entry whose file is on the loopback server."""
    content = server.replies["/plant.csv"] = plant.to_csv(index=False).encode()
    file = catalogue.RemoteFile("plant.csv", f"{server.address}/plant.csv", sha256(content).hexdigest())
    entry = catalogue.Entry("plant", "Plant", "A plant.", "A test.", "Free.", "Nobody, 2024.", files=(file,))
    monkeypatch.setattr(catalogue, "ENTRIES", (*catalogue.ENTRIES, entry))
    return entry
