"""A dashboard in Chromium, for the scripts that time it and photograph it."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )


@contextmanager
def serving(script, home, *extra):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [
        f"--server.port={port}",
        "--server.address=127.0.0.1",
        "--server.headless=true",
        "--logger.level=warning",
    ]
    command = [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        script,
        *options,
        *extra,
        "--browser.gatherUsageStats=false",
    ]
    # From the script's own folder, so that each app has its own settings.
    server = subprocess.Popen(
        command, cwd=script.parent, env=os.environ | {"LAD_HOME": str(home)}, stdout=subprocess.DEVNULL
    )
    try:
        while server.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.01)
        yield f"http://localhost:{port}"
    finally:
        server.terminate()
        server.wait()


def settle(page):
    page.wait_for_timeout(500)
    page.wait_for_selector('[data-test-script-state="notRunning"]', timeout=300_000)
    page.wait_for_timeout(700)


def go_to(page, name):
    page.get_by_test_id("stSidebarNav").get_by_role("link", name=name, exact=True).click()
    settle(page)
