"""A small model server that adds: stand_in.py PORT NAME [QUIRK...]. It keeps its records in the current folder."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

port, name, *quirks = sys.argv[1:]


def note(event, **details):
    with Path("events.jsonl").open("a") as events:
        print(json.dumps({"event": event, "name": name, **details}), file=events)


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, body):
        content = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def do_GET(self):
        if self.path == ("/v1/models" if "no-health" in quirks else "/health") and Path("loading").exists():
            note("loading")
            self.reply(503, {})
        else:
            self.reply(404 if self.path == "/health" and "no-health" in quirks else 200, {})

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "prompt" in body:
            note("raw", prompt=body["prompt"])
            logprobs = {"top_logprobs": [{" A": -1, " C": -2}]} if "lists" in quirks else None
            choice = {"text": " A", "logprobs": logprobs, "finish_reason": "length"}
            self.reply(*((404, {}) if "chat-only" in quirks else (200, {"choices": [choice]})))
            return
        prompt = body["messages"][-1]["content"]
        left, right = map(int, re.findall(r"\d+", prompt))
        note("asked", left=left)
        while left > 2 and Path("hold").exists():
            time.sleep(0.02)
        message = {"role": "assistant", "content": str(left + right + ("wrong" in quirks))}
        self.reply(200, {"choices": [{"message": message, "finish_reason": "stop"}]})

    def log_message(self, *_):
        pass


def leave(*_):
    note("terminated")
    if "stubborn" not in quirks:
        os._exit(0)


signal.signal(signal.SIGTERM, leave)
# One child stays in the server's process group and one leaves it.
sessions = (False, True) if "children" in quirks else ()
children = [subprocess.Popen(["sleep", "120"], start_new_session=apart) for apart in sessions]
print("some output", flush=True)
pids = [os.getpid(), *(child.pid for child in children)]
descriptors = [number for number in range(64) if Path(f"/dev/fd/{number}").exists()]
note("started", pids=pids, environment=sorted(os.environ), descriptors=descriptors)
if Path("broken").exists():
    sys.exit("\x1b[31mout of memory")
ThreadingHTTPServer(("127.0.0.1", int(port)), Handler).serve_forever()
