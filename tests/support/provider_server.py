"""A loopback server for the scripted response of `wire`. The request's model names the ending.

Besides the endings of `wire`, "missing" answers 404, "drop" cuts the connection, and "stall"
sends the answer with no chunked framing and then waits until `release` is set. A model that
`script` has named makes the given calls, one list for each request, and then answers. In place
of a list, "error" makes that request fail in mid-stream.
"""

import json
import re
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import other_wires, wire

PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "anthropic": "/v1/messages",
    "ollama": "/api/chat",
}
NOT_FOUND = "There is no such model"


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = next((api for api, path in PATHS.items() if self.path.startswith(path)), "gemini")
        model = request.get("model") or self.path.rpartition("/")[2].partition(":")[0]
        self.server.requests.append(request)
        if self.path.endswith(("/v2/chat", "/converse-stream")):
            api, model = (
                ("cohere", model) if "model" in request else ("bedrock", self.path.split("/")[2])
            )
        if model in self.server.scripts:
            self.send_turn(api, self.server.scripts[model])
        elif model == "missing":
            error = NOT_FOUND if api == "ollama" else {"code": 404, "message": NOT_FOUND}
            self.send_whole(404, {"error": error})
        elif request.get("stream", api == "ollama" or ":stream" in self.path):
            self.send_stream(api, model)
        else:
            self.send_whole(200, wire.WHOLES[api]())

    def send_whole(self, status, value):
        body = json.dumps(value, indent=2).encode()
        self.send_head(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)

    def send_stream(self, api, model):
        media = {"Content-Type": "application/x-ndjson" if api == "ollama" else "text/event-stream"}
        ending = model if model in (*wire.ENDINGS[api], "error") else "tools"
        self.close_connection = model in ("drop", "stall")
        events = wire.events_on_the_wire(api, "eof" if self.close_connection else ending)
        if model == "stall":
            self.send_head(200, {**media, "Connection": "close"})
            self.wfile.write("".join(events).encode())
            self.server.release.wait(30)
            return
        self.send_head(200, {**media, "Transfer-Encoding": "chunked"})
        for data in map(str.encode, events):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if model != "drop":
            self.wfile.write(b"0\r\n\r\n")

    def send_turn(self, api, turns):
        calls = turns.pop(0) if turns else wire.CALLS
        ending = "stop" if calls is wire.CALLS else "error" if calls == "error" else "tools"
        events = (other_wires if api in other_wires.STREAMS else wire).events_on_the_wire
        self.close_connection, turn = True, len(self.server.requests)
        self.send_head(200, {"Content-Type": "text/event-stream", "Connection": "close"})
        for event in events(api, ending, calls):
            if isinstance(
                event, str
            ):  # each response has its own id, and some clients split at U+2028
                event = re.sub(r'"(c|resp_|msg_)1"', rf'"\g<1>{turn}"', event)
                event = event.replace("\u2028", r"\u2028").encode()
            self.wfile.write(event)
            time.sleep(self.server.delay)

    def send_head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class ProviderServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.release = threading.Event()
        self.requests = []
        self.scripts = {}
        self.delay = 0

    def script(self, *turns):
        """Return the name of a model that makes these calls."""
        name = f"script-{len(self.scripts)}"
        self.scripts[name] = [calls if calls == "error" else list(calls) for calls in turns]
        return name

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.release.set()
        self.shutdown()
        self.server_close()
