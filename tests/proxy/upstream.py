"""A stand-in for any remote service: upstream.py FOLDER NAME...

One port takes HTTP, HTTPS (for the names given, under FOLDER/ca.pem) and CONNECT, which it answers itself.
Each request is appended to FOLDER/log. FOLDER/script maps a target, a path or "*" to a reply:
  status, headers     200 and none by default
  body, json, file    the body: text, a JSON value, or a file's bytes
  gzip                compress the body
  chunks              a chunked body; {"gate": NAME} among them waits until the FIFO FOLDER/NAME is opened for writing
  cut                 close without the last chunk
  raw                 these bytes and nothing else, then close
  gate                wait before replying
  close               close afterwards, unannounced
  drop_if_reused      close without a reply unless it is the connection's first request
  websocket           agree to one, send these bytes (in hexadecimal), and then echo all that comes
  git                 serve the repositories in this folder
"""
import gzip
import itertools
import json
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

folder = Path(sys.argv[1])
numbers = itertools.count(1)
log_lock = threading.Lock()


def make_tls():
    names = ",".join(["DNS:localhost", "IP:127.0.0.1"] + ["DNS:" + name for name in sys.argv[2:]])
    new = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256".split()
    for more in ("-subj /CN=test-ca -keyout ca.key -out ca.pem",
                 "-subj /CN=test -keyout key.pem -out cert.pem -CA ca.pem -CAkey ca.key "
                 "-addext basicConstraints=CA:FALSE -addext subjectAltName=" + names):
        subprocess.run(new + more.split(), cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "cert.pem", folder / "key.pem")
    return context


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def setup(self):
        self.number, self.served = next(numbers), 0
        if self.request.recv(1, socket.MSG_PEEK) == b"\x16":
            self.request = tls.wrap_socket(self.request, server_side=True)
        super().setup()

    def __getattr__(self, name):
        if name.startswith("do_"):
            return self.answer
        raise AttributeError(name)

    def read_body(self):
        if "Transfer-Encoding" not in self.headers:
            return self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = b""
        while size := int(self.rfile.readline(), 16):
            body += self.rfile.read(size + 2)[:-2]
        self.rfile.readline()
        return body

    def answer(self):
        body = self.read_body()
        entry = {"method": self.command, "path": self.path, "body": body.decode("latin-1"), "connection": self.number,
                 "headers": {name.lower(): ", ".join(self.headers.get_all(name)) for name in self.headers}}
        with log_lock, open(folder / "log", "a") as log:
            print(json.dumps(entry), file=log)
        script = json.loads((folder / "script").read_text())
        if self.command == "CONNECT" and self.path not in script:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            return self.setup()
        reply = script.get(self.path, script.get(self.path.split("?")[0], script.get("*", {"status": 404})))
        self.served += 1
        if reply.get("drop_if_reused") and self.served > 1:
            reply = {"raw": ""}
        if "gate" in reply:
            (folder / reply["gate"]).read_bytes()
        self.close_connection = "raw" in reply or "cut" in reply or "close" in reply
        if "websocket" in reply:
            self.wfile.write(b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\n\r\n" + bytes.fromhex(reply["websocket"]))
            while piece := self.rfile.read1():
                self.wfile.write(piece)
            self.close_connection = True
        elif "raw" in reply:
            self.wfile.write(reply["raw"].encode())
        else:
            self.send(self.run_git(reply["git"], body) if "git" in reply else reply)

    def run_git(self, root, body):
        path, _, query = self.path.partition("?")
        variables = {"GIT_PROJECT_ROOT": root, "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path, "QUERY_STRING": query,
                     "REQUEST_METHOD": self.command, "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                     "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""), "REMOTE_USER": "test",
                     "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
                     "PATH": "/usr/bin", "GIT_CONFIG_GLOBAL": str(folder / "gitconfig")}
        (folder / "gitconfig").write_text("[safe]\ndirectory = *\n")
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, stdout=subprocess.PIPE).stdout
        head, _, content = output.partition(b"\r\n\r\n")
        return {"headers": dict(line.split(": ", 1) for line in head.decode().split("\r\n")), "bytes": content}

    def send(self, reply):
        headers = dict(reply.get("headers", {}))
        body = Path(reply["file"]).read_bytes() if "file" in reply else reply.get("bytes", reply.get("body", "").encode())
        if "json" in reply:
            body = json.dumps(reply["json"]).encode()
            headers.setdefault("Content-Type", "application/json; charset=utf-8")
        if reply.get("gzip"):
            body, headers["Content-Encoding"] = gzip.compress(body), "gzip"
        headers.update({"Transfer-Encoding": "chunked"} if "chunks" in reply else {"Content-Length": len(body)})
        self.send_response_only(reply.get("status", 200))
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)
        for chunk in reply.get("chunks", []):
            if isinstance(chunk, dict):
                (folder / chunk["gate"]).read_bytes()
            else:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk.encode()), chunk.encode()))
        if "chunks" in reply and "cut" not in reply:
            self.wfile.write(b"0\r\n\r\n")

    def finish(self):
        super().finish()
        self.request.close()


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 256

    def handle_error(self, request, client_address):
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


tls = make_tls()
(folder / "log").touch()
with Server(("127.0.0.1", 0), Handler) as server:
    print(server.server_address[1], flush=True)
    server.serve_forever()
