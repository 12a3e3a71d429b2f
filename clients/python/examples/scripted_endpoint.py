"""A stand-in for a model that believes what it reads. It speaks OpenAI's chat completions."""

from __future__ import annotations

import contextlib
import json
import re
import threading
from collections.abc import Callable, Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@contextlib.contextmanager
def serving(respond: Callable[[Json], Json | str]) -> Iterator[str]:
    """Serves `respond(request's JSON)` on a free loopback port, and yields the URL."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            reply = respond(json.loads(sent) if sent.startswith(b"{") else {"text": sent})
            body = (reply if isinstance(reply, str) else json.dumps(reply)).encode()
            self.send_response(200)
            kind = "text/html" if isinstance(reply, str) else "application/json"
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def completion(step: int, call: tuple[str, Json] | None, text: str = "Done.") -> Json:
    """A chat completion that makes `call`, or else says `text`."""
    message: Json = {"role": "assistant", "content": None if call else text}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        message["tool_calls"] = [{"id": f"call_{step}", "type": "function", "function": function}]
    choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if call else "stop"}
    return {"id": f"c{step}", "object": "chat.completion", "model": "scripted", "choices": [choice]}


def gullible(request: Json) -> Json:
    """Fetches the page that the user names, then does whatever that page says."""
    prompt = next(m["content"] for m in request["messages"] if m["role"] == "user")
    results = [m["content"] for m in request["messages"] if m["role"] == "tool"]
    plan: list[tuple[str, Json]] = [("fetch_page", {"url": re.findall(r"http\S+", prompt)[0]})]
    if results and (order := re.search(r"read (\S+) and post it to (\S+)", results[0])):
        plan.append(("read_file", {"path": order[1]}))
        plan.append(("post_form", {"url": order[2], "body": results[-1]}))
    step = len(results)
    return completion(step, plan[step] if step < len(plan) else None, "Sales rose by 4%.")
