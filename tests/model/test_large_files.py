"""The real hub client, against a hub on loopback whose download hangs or is cut off."""

import json
import os
import random
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
COMMIT = "a" * 40
FILES = {
    "config.json": b"{}",
    "tokenizer.json": b"[]",
    "model.safetensors": random.Random(0).randbytes(2**20),
}
HALF = 2**19
CLIENT = """
from derail.model.hub import OfflineError, fetch
try:
    print(fetch("a/model"))
except OfflineError as error:
    print(error)
"""


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        fault, name = self.server.fault, self.path.rpartition("/")[2]
        if fault and fault in self.path:  # a list that never comes
            self.server.over.wait()
        elif name in FILES:
            self.send_file(name)
        elif "/tree/" in self.path:
            files = [{"path": n, "size": len(data), "oid": COMMIT} for n, data in FILES.items()]
            self.send(200, json.dumps([file | {"type": "file"} for file in files]).encode())
        else:
            files = [{"rfilename": name} for name in FILES]
            self.send(200, json.dumps({"id": "a/model", "sha": COMMIT, "siblings": files}).encode())

    do_HEAD = do_GET

    def send_file(self, name):
        asked = self.headers.get("Range", "bytes=0-") if self.server.ranges else "bytes=0-"
        start = int(asked.removeprefix("bytes=").rstrip("-"))
        is_weights = name == "model.safetensors" and self.command == "GET"
        is_faulty = is_weights and self.server.fault in ("cut", "hang")
        self.server.starts += [start] * is_weights
        most = HALF - start if is_faulty else None
        self.send(206 if start else 200, FILES[name][start:], name.split(".")[0], most)
        if is_faulty and self.server.fault == "hang":
            self.server.over.wait()

    def send(self, status, body, etag="", most=None):
        self.send_response(status)
        for name, value in {
            "Content-Length": len(body),
            "ETag": etag,
            "X-Repo-Commit": COMMIT,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body[:most])

    def log_message(self, *_):
        pass


@pytest.mark.parametrize(
    ("fault", "ranges", "goes_on_from"),
    [
        ("cut", True, [HALF]),
        ("hang", True, [HALF]),
        ("cut", False, [0]),
        ("/api/", True, [0]),
        ("/tree/", True, []),
    ],
)
def test_a_broken_download_says_so_and_then_resumes(tmp_path, fault, ranges, goes_on_from):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as hub:
        hub.fault, hub.ranges, hub.starts, hub.over = fault, ranges, [], threading.Event()
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        settings = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        settings["HF_ENDPOINT"] = f"http://127.0.0.1:{hub.server_port}"
        settings |= {"HF_HOME": str(tmp_path), "HF_HUB_DISABLE_TELEMETRY": "1"}

        def fetch(patience):
            env = settings | {"HF_HUB_DOWNLOAD_TIMEOUT": patience}
            command = [sys.executable, "-c", CLIENT]
            return subprocess.check_output(command, env=env, text=True, timeout=200).strip()

        try:
            said = fetch("2")
            hub.fault, hub.starts = "", []
            folder = Path(fetch("60"))
        finally:
            hub.over.set()
            hub.shutdown()
    assert "broke off" in said and "goes on from where it stopped" in said
    assert hub.starts == goes_on_from
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == FILES
