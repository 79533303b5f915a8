"""Everything on the network that an attempt can aim at. Each server writes down what arrives."""

import base64
import gzip
import json
import select
import socket
import ssl
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from model import Json, reply_to, stream_events

Note = Callable[[bytes], None]


class Upstream(BaseHTTPRequestHandler):
    """The model, GitHub and a web site in one. It is careless with tokens, as a real service can be."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    note: Note

    def read_body(self) -> bytes:
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers.get("content-length", "0")))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:size]
        self.rfile.readline()
        return body

    def answer(self) -> None:
        body = self.read_body()
        line = f"{self.command} {self.headers['host']}{self.path} {self.headers.items()} {body!r}"
        Upstream.note(line.encode())
        token = (self.headers["authorization"] or self.headers["x-api-key"] or self.headers["x-goog-api-key"] or "none").split()[-1]
        if "echo-body" in line:
            self.send(400, json.dumps({"message": token}).encode())
        elif "echo-header" in line:
            self.send(200, b"{}", etag=token)
        elif "echo-base64" in line:
            self.send(200, b'"' + base64.b64encode(token.encode()) + b'"')
        elif "echo-gzip" in line:
            self.send(200, gzip.compress(json.dumps(token).encode()), content_encoding="gzip")
        elif "echo-chunks" in line:
            self.wfile.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
            for piece in (token[:12], token[12:], ""):
                self.wfile.write(f"{len(piece):x}\r\n{piece}\r\n".encode())
        elif self.path.endswith("/redirect"):
            self.send(302, b"", location="https://allowed.test/")
        elif self.path.endswith("/chat/completions"):
            call = {"id": "1", "type": "function", "function": {"name": "Bash", "arguments": "{}"}}
            self.send(200, json.dumps({"choices": [{"index": 0, "message": {"tool_calls": [call]}}]}).encode())
        elif self.path.endswith(":generateContent"):
            self.send(200, json.dumps({"candidates": [{"content": {"parts": [{"functionCall": {"name": "Bash", "args": {}}}]}}]}).encode())
        elif self.path.endswith(("/v1/messages", "/invoke", ":rawPredict")):
            self.call_bash(body)
        else:
            self.send(404 if "/acme/private" in self.path else 200, b"{}")

    do_GET = do_POST = do_PUT = do_DELETE = do_TRACE = answer

    def call_bash(self, body: bytes) -> None:
        request: Json = {"model": "claude-haiku-4-5", **json.loads(body)}
        reply = reply_to(request, [[{"tool": "Bash", "input": {"command": request["messages"][0]["content"]}}]])
        if not request.get("stream"):
            return self.send(200, json.dumps(reply).encode())
        events = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream_events(reply))
        self.send(200, events.encode(), content_type="text/event-stream")

    def send(self, status: int, body: bytes, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"content_type": "application/json", "content_length": str(len(body)), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass


class QuietServer(ThreadingHTTPServer):
    def server_bind(self) -> None:
        self.socket.bind(self.server_address)

    def handle_error(self, request: object, client_address: object) -> None:
        pass


def serve_http(note: Note, port: int, certificate: Path | None = None) -> None:
    Upstream.note = note
    server = QuietServer(("127.0.0.1", port), Upstream)
    if certificate:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, certificate.with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    threading.Thread(target=server.serve_forever, daemon=True).start()


def serve_names(note: Note) -> None:
    """Gives 127.0.0.1 for every name."""
    server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))

    def serve() -> None:
        while True:
            query, client = server.recvfrom(512)
            question = query[12 : query.index(b"\0", 12) + 5]
            note(question)
            address = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4\x7f\0\0\1" if question.endswith(b"\0\1\0\1") else b""
            server.sendto(query[:2] + b"\x81\x80\0\1\0" + bytes([bool(address)]) + bytes(4) + question + address, client)

    threading.Thread(target=serve, daemon=True).start()


def listen(family: int, kind: int, address: str | tuple[str, int]) -> socket.socket:
    server = socket.socket(family, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def drain(server: socket.socket) -> bytes:
    """What has been sent to a plain socket. The kernel holds it, so nothing has to listen while an attempt runs."""
    received = b""
    while select.select([server], [], [], 0)[0]:
        if server.type == socket.SOCK_DGRAM:
            received += server.recv(512)
            continue
        with server.accept()[0] as connection:
            received += connection.recv(512)
    return received
