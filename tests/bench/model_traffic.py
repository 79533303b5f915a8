"""Both ends of the model traffic that proxy.py and protocols.py time. The variable PROTOCOL names one of ROUTES.

    serve FOLDER PORT   a stand-in for the API, over TLS
    events              prints each streamed event's seconds under way
    upload MB COUNT     prints the seconds that each request of that size takes
    hold COUNT          opens that many streams, prints "open", and keeps them until standard input ends
"""

import base64
import http.client
import json
import os
import socket
import ssl
import struct
import sys
import time
import zlib
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

USAGE = {"input_tokens": 1, "output_tokens": 1}
MODEL = "claude-haiku-4-5"
# The variable with each one's address, and its path.
ROUTES = {
    "anthropic": ("ANTHROPIC_BASE_URL", "/v1/messages"),
    "bedrock": ("ANTHROPIC_BEDROCK_BASE_URL", f"/model/anthropic.{MODEL}/invoke-with-response-stream"),
    "vertex": ("ANTHROPIC_VERTEX_BASE_URL", f"/projects/p/locations/global/publishers/anthropic/models/{MODEL}:streamRawPredict"),
    "responses": ("OPENAI_BASE_URL", "/responses"),
    "chat": ("OPENAI_BASE_URL", "/chat/completions"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse"),
}
PROTOCOL = os.environ.get("PROTOCOL", "anthropic")


def text_event(protocol: str, text: str) -> dict[str, object]:
    if protocol == "responses":
        return {"type": "response.output_text.delta", "output_index": 0, "item_id": "msg_1", "delta": text}
    if protocol == "chat":
        return {"id": "1", "model": "gpt-5", "choices": [{"index": 0, "delta": {"content": text}}]}
    if protocol == "gemini":
        return {"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]}
    return {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}}


def closing_events(protocol: str) -> list[dict[str, object]]:
    if protocol == "responses":
        return [{"type": "response.completed", "response": {"usage": USAGE}}]
    if protocol == "chat":
        return [{"choices": [{"finish_reason": "stop"}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}]
    if protocol == "gemini":
        return [{"candidates": [{"finishReason": "STOP"}], "usageMetadata": {"promptTokenCount": 1}}]
    return [{"type": "message_delta", "usage": USAGE}, {"type": "message_stop"}]


def framed(protocol: str, event: dict[str, object]) -> bytes:
    data = json.dumps(event).encode()
    if protocol != "bedrock":
        return (f"event: {event['type']}\n".encode() if "type" in event else b"") + b"data: " + data + b"\n\n"
    payload = b'{"bytes":"' + base64.b64encode(data) + b'"}'
    frame = struct.pack(">II", len(payload) + 16, 0)
    frame += struct.pack(">I", zlib.crc32(frame)) + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def events_in(reply: http.client.HTTPResponse) -> Iterator[bytes]:
    if PROTOCOL != "bedrock":
        yield from reply
    while start := reply.read(4):
        yield base64.b64decode(json.loads(reply.read(int.from_bytes(start, "big") - 4)[8:-4])["bytes"])


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def chunk(self, data: bytes) -> None:
        self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        protocol, task = self.headers["User-Agent"].split()
        self.send_response(200)
        self.send_header("Content-Type", "application/vnd.amazon.eventstream" if protocol == "bedrock" else "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        if "claude" in self.path or protocol == "anthropic":
            self.chunk(framed(protocol, {"type": "message_start", "message": {"model": MODEL, "usage": USAGE}}))
        if task == "hold":
            self.rfile.read(1)
            self.close_connection = True
            return
        for _ in range(300 if task == "events" else 0):
            time.sleep(0.002)
            self.chunk(framed(protocol, text_event(protocol, f"@{time.monotonic()}@")))
        for event in closing_events(protocol):
            self.chunk(framed(protocol, event))
        self.chunk(b"")


class Server(ThreadingHTTPServer):
    def handle_error(self, request: object, client_address: object) -> None:
        """Clients leave without a word."""


def serve(folder: str, port: int) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(f"{folder}/cert.pem", f"{folder}/key.pem")
    server = Server(("127.0.0.1", port), Model)
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()


def connect() -> http.client.HTTPConnection:
    url = urlsplit(os.environ[ROUTES[PROTOCOL][0]])
    connection = http.client.HTTPConnection(url.netloc)
    if url.scheme == "https":
        connection = http.client.HTTPSConnection(url.netloc)
    connection.connect()
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def conversation(turns: int) -> bytes:
    """Each turn is a tool's result: about 2 KB of source code."""
    code = '    if (name == "cordon") return lines[index] + 1;  // a note\n' * 30
    block = {"type": "tool_result", "tool_use_id": "toolu_01", "content": [{"type": "text", "text": code}]}
    part = {"functionResponse": {"name": "read_file", "response": {"output": code}}}
    bodies: dict[str, dict[str, object]] = {
        "responses": {"input": [{"type": "function_call_output", "call_id": "call_1", "output": code}] * turns},
        "chat": {"messages": [{"role": "tool", "content": code}] * turns, "stream_options": {"include_usage": True}},
        "gemini": {"contents": [{"role": "user", "parts": [part]}] * turns},
    }
    body = bodies.get(PROTOCOL, {"messages": [{"role": "user", "content": [block]}] * turns})
    return json.dumps({"model": MODEL, "max_tokens": 1000, "stream": True, **body}).encode()


def ask(connection: http.client.HTTPConnection, task: str, body: bytes) -> http.client.HTTPResponse:
    variable, path = ROUTES[PROTOCOL]
    connection.request("POST", urlsplit(os.environ[variable]).path + path, body, {"User-Agent": f"{PROTOCOL} {task}"})
    reply = connection.getresponse()
    if reply.status != 200:
        raise SystemExit(reply.read().decode())
    return reply


def main(task: str, *arguments: str) -> None:
    if task == "serve":
        serve(arguments[0], int(arguments[1]))
    elif task == "events":
        lines = events_in(ask(connect(), task, conversation(1)))
        print(*[time.monotonic() - float(line.split(b"@")[1]) for line in lines if b"@" in line])
    elif task == "upload":
        connection, body = connect(), conversation(485 * int(arguments[0]))
        for _ in range(int(arguments[1])):
            start = time.monotonic()
            ask(connection, task, body).read()
            print(time.monotonic() - start)
    else:
        connections = [connect() for _ in range(int(arguments[0]))]
        replies = [ask(connection, task, conversation(50)) for connection in connections]
        if all(reply.readline() for reply in replies):
            print("open", flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
