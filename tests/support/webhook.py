"""A server on loopback that takes messages."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from unittest.mock import patch

from requests.adapters import HTTPAdapter

SECRET = "hush-7f3a"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.server.status is None:
            self.server.released.wait(30)
            return
        if self.server.status == 200:
            self.server.taken.append(content)
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@contextmanager
def webhook():
    """It gets Apprise's requests to any service. It answers with `status`, or with None hangs."""
    send = HTTPAdapter.send

    def send_here(adapter, request, **settings):
        request.url = f"http://127.0.0.1:{server.server_port}/"
        return send(adapter, request, **settings | {"proxies": {}})

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server,
        patch.object(HTTPAdapter, "send", send_here),
        # Apprise's own threads would stay for good, and beside them no later ingest could fork.
        ThreadPoolExecutor() as senders,
        patch("apprise.apprise.get_shared_executor", return_value=senders),
    ):
        server.status, server.taken, server.released = 200, [], threading.Event()
        server.url = f"json://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
