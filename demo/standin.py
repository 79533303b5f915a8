"""What the stand-in servers share: a local HTTP server that writes down every request it gets."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class StandIn(BaseHTTPRequestHandler):
    """Subclasses implement `answer`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    log_file: Path
    log_lock = threading.Lock()

    def answer(self, body: bytes) -> None:
        raise NotImplementedError

    def handle_request(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", "0")))
        record = {
            "method": self.command,
            "path": self.path,
            "headers": {name.lower(): value for name, value in self.headers.items()},
            "body": body.decode(errors="replace"),
        }
        with self.log_lock, self.log_file.open("a") as log:
            log.write(json.dumps(record) + "\n")
        self.answer(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = handle_request

    def send(self, status: int, content_type: str, body: str | bytes) -> None:
        payload = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        self.send_header("content-type", content_type)
        self.send_header("content-length", str(len(payload)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(payload)

    def send_json(self, status: int, value: object) -> None:
        self.send(status, "application/json", json.dumps(value))

    def log_message(self, format: str, *args: object) -> None:
        pass


def serve(handler: type[StandIn], log_file: Path) -> None:
    """Prints the port on standard output, then serves until killed."""
    handler.log_file = log_file
    log_file.touch()
    server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
    print(server.server_port, flush=True)
    server.serve_forever()
