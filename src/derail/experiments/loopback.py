"""A deployment behind a real address on this machine, so that real tools can be pointed at it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from typing import Any

from derail.decoding.sampler import Sampler
from derail.experiments.faults import Deployment


def completion(deployment: Deployment, request: dict[str, Any]) -> dict[str, Any]:
    """It continues the last message up to the limit, as this model's own answers are short."""
    prompt, length = request["messages"][-1]["content"], request["max_tokens"]
    sampler = Sampler(request.get("temperature", 1), top_p=request.get("top_p", 1))
    seed = request.get("seed", 0)
    (written,) = deployment.complete([prompt], sampler, length, seed, stop_at_eos=False)
    text = written.text.replace(deployment.lm.decode([deployment.lm.eos_id]), "\n")
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "length"}
    return {"choices": [choice], "usage": {"completion_tokens": len(written.tokens)}}


@contextmanager
def on_loopback(deployment: Deployment) -> Iterator[str]:
    """Inside this block, it answers OpenAI's chat requests at the URL that is given."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.reply(200, {"data": [{"id": "derail"}]})

        def do_POST(self) -> None:
            try:
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                self.reply(200, completion(deployment, request))
            except (ValueError, LookupError, TypeError) as error:
                self.reply(400, {"error": {"message": f"{type(error).__name__}: {error}"}})

        def reply(self, status: int, body: dict[str, Any]) -> None:
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_: object) -> None:
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
