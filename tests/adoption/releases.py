"""A stand-in for GitHub's releases and npm's registry: releases.py FOLDER

It takes what `gh release create` and `npm publish` send, keeps the files in FOLDER, and serves them again. Each request
is a line of FOLDER/log.
"""

import base64
import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

folder = Path(sys.argv[1])
packages = {}


class Releases(BaseHTTPRequestHandler):
    def reply(self, status, body, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), "Content-Type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def answer(self):
        url = urlsplit(self.path)
        path, name = unquote(url.path), unquote(url.path).rsplit("/", 1)[-1]
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with (folder / "log").open("a") as log:
            print(self.command, path, file=log)
        if path == "/graphql":
            self.reply(200, {"data": {"repository": {"ref": {"id": "tag"}}}})
        elif path == "/upload":
            (folder / parse_qs(url.query)["name"][0]).write_bytes(body)
            self.reply(201, {})
        elif path.startswith("/repos/") and self.command in ("POST", "PATCH"):
            api = "http://api.github.localhost"
            self.reply(200, {"id": 1, "url": api + "/repos/release", "upload_url": api + "/upload{?name,label}"})
        elif "/releases/download/" in path:
            self.reply(302, b"", Location="/files/" + name)
        elif path.startswith("/files/") and (folder / name).exists():
            self.reply(200, (folder / name).read_bytes())
        elif self.command == "PUT":
            self.take_package(path, json.loads(body))
        else:
            self.reply(200, packages[path]) if path in packages else self.reply(404, {"message": "Not Found"})

    def take_package(self, path, package):
        (attachment,) = package.pop("_attachments").values()
        (version,) = package["versions"].values()
        file = path.replace("/", "-") + ".tgz"
        (folder / file).write_bytes(base64.b64decode(attachment["data"]))
        version["dist"]["tarball"] = f"http://127.0.0.1:{self.server.server_port}/files/{file}"
        packages[path] = package
        self.reply(200, {})

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = answer

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Releases)
print(server.server_port, flush=True)
server.serve_forever()
