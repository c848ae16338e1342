"""Headless Chromium, and a proxy that serves a daemon under a path prefix."""

import contextlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3
from playwright.sync_api import expect, sync_playwright

from tests.support.system.programs import find_program
from tests.support.system.waiting import DEADLINE_SECONDS

# Without these, Chromium calls Google's servers at every start.
_FLAGS = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)


@contextlib.contextmanager
def chromium(*flags):
    expect.set_options(timeout=DEADLINE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_program("chromium"), args=[*_FLAGS, *flags])
        with contextlib.closing(browser):
            yield browser


@contextlib.contextmanager
def prefix_proxy(target, prefix):
    """Yields the URL under which `target` appears. Any path outside it is a 404."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                self.send_error(404)
                return
            url = target + self.path.removeprefix(prefix)
            answer = urllib3.request("GET", url, headers={"Accept": self.headers["Accept"]})
            self.send_response(answer.status)
            for name, value in answer.headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(answer.data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}{prefix}/"
        finally:
            server.shutdown()
