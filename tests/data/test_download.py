"""What a download says and does when the server does not simply answer."""

import json
import socket

import pytest

from lad_core.data import catalogue, download
from lad_core.errors import LadError

WIND = catalogue.entry("wind-cc")
REPOSITORY, FOLDER = WIND.hub
LISTING = f"/api/datasets/{REPOSITORY}/tree/main/{FOLDER}"


@pytest.fixture(params=["file", "listing"])
def asked(request, remote, hub):
    """An entry, and the path that its download asks for first."""
    return (remote, "/plant.csv") if request.param == "file" else (WIND, LISTING)


@pytest.mark.parametrize(
    ("status", "cause", "tries"),
    [
        (403, "access is refused", 1),
        (404, "not at that address", 1),
        (429, "too many requests", 3),
        (503, "cannot send it at present", 3),
    ],
)
def test_a_status_is_named_and_only_a_passing_one_is_tried_again(status, cause, tries, asked, server):
    entry, path = asked
    server.replies[path] = status
    with pytest.raises(LadError, match=f"HTTP {status} .*{cause}"):
        download.fetch(entry)
    assert server.requests == [path] * tries


def test_a_silent_server_is_given_up_on(asked, server, monkeypatch):
    entry, path = asked
    monkeypatch.setattr(download, "TIMEOUT", 0.05)
    server.replies[path] = lambda handler: handler.rfile.read()  # until the client hangs up
    with pytest.raises(LadError, match=r"no answer for 0\.05 seconds"):
        download.fetch(entry)


def test_only_a_closed_port_is_no_connection(server, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{closed.getsockname()[1]}")
        with pytest.raises(LadError, match="no connection"):
            download.fetch(WIND)


def test_a_download_gets_over_a_busy_server_and_a_broken_reply(remote, server):
    content, seen = server.replies["/plant.csv"], []
    server.replies["/plant.csv"] = [503, (content[:2000], len(content)), content]
    [path] = download.fetch(remote, lambda name, done, total: seen.append(done))
    assert path.read_bytes() == content
    assert seen[-1] == len(content)


def test_every_page_of_a_listing_is_read(hub):
    def page(name):
        hub.replies[f"/datasets/{REPOSITORY}/resolve/main/{FOLDER}/{name}"] = b"x\n1\n"
        return json.dumps([{"type": "file", "path": f"{FOLDER}/{name}"}]).encode()

    def first(handler):
        handler.send_response(200)
        handler.send_header("Link", f'<{hub.address}/more>; rel="next"')
        handler.end_headers()
        handler.wfile.write(page("train.csv"))

    hub.replies |= {LISTING: [429, first], "/more": page("test.csv")}
    assert [path.name for path in download.fetch(WIND)] == ["test.csv", "train.csv"]
    assert len(list(download.folder_of(WIND).iterdir())) == 2


def test_a_page_that_is_no_listing_is_refused(hub):
    hub.replies[LISTING] = b"<html>Please log in</html>"
    with pytest.raises(LadError, match="lists no tables"):
        download.fetch(WIND)
