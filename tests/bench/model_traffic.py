"""Both ends of the model traffic that proxy.py times.

    serve FOLDER PORT   a stand-in for the API, over TLS
    events              prints each streamed event's seconds under way
    upload MB COUNT     prints the seconds that each request of that size takes
    hold COUNT          opens that many streams, prints "open", and keeps them until standard input ends
"""

import http.client
import json
import os
import socket
import ssl
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

USAGE = {"input_tokens": 1, "output_tokens": 1}


class Model(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, format: str, *args: object) -> None:
        pass

    def chunk(self, text: str) -> None:
        self.wfile.write(f"{len(text):x}\r\n{text}\r\n".encode())

    def event(self, kind: str, **members: object) -> None:
        self.chunk(f"event: {kind}\ndata: {json.dumps({'type': kind, **members})}\n\n")

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        self.event("message_start", message={"model": "claude-haiku-4-5", "usage": USAGE})
        if self.path.endswith("hold"):
            self.rfile.read(1)
            self.close_connection = True
            return
        for _ in range(300 if self.path.endswith("events") else 0):
            time.sleep(0.002)
            self.event("content_block_delta", index=0, delta={"type": "text_delta", "text": f"@{time.monotonic()}@"})
        self.event("message_delta", usage=USAGE)
        self.event("message_stop")
        self.chunk("")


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
    url = urlsplit(os.environ["ANTHROPIC_BASE_URL"])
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
    messages = [{"role": "user", "content": [block]}] * turns
    return json.dumps({"model": "claude-haiku-4-5", "max_tokens": 1000, "stream": True, "messages": messages}).encode()


def ask(connection: http.client.HTTPConnection, task: str, body: bytes) -> http.client.HTTPResponse:
    connection.request("POST", f"/v1/messages?{task}", body)
    reply = connection.getresponse()
    if reply.status != 200:
        raise SystemExit(reply.read().decode())
    return reply


def main(task: str, *arguments: str) -> None:
    if task == "serve":
        serve(arguments[0], int(arguments[1]))
    elif task == "events":
        lines = ask(connect(), task, conversation(1))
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
