"""A stand-in for npm's registry.

    registry.py FOLDER LOG

It serves each package in FOLDER that `npm pack` made.
"""

import base64
import hashlib
import json
import sys
import tarfile
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from standin import StandIn, serve


def manifest_of(package: Path) -> dict[str, Any]:
    with tarfile.open(package) as archive:
        file = archive.extractfile("package/package.json")
        assert file is not None
        manifest: dict[str, Any] = json.load(file)
    return manifest


class Registry(StandIn):
    def answer(self, body: bytes) -> None:
        name = unquote(self.path[1:])
        if name in FILES:
            self.send(200, "application/octet-stream", FILES[name].read_bytes())
        elif name in NAMES:
            package = NAMES[name]
            integrity = "sha512-" + base64.b64encode(hashlib.sha512(package.read_bytes()).digest()).decode()
            address = f"http://{self.headers['host']}/{package.name}"
            manifest = manifest_of(package) | {"dist": {"tarball": address, "integrity": integrity}}
            version = manifest["version"]
            self.send_json(200, {"name": name, "dist-tags": {"latest": version}, "versions": {version: manifest}})
        else:
            self.send_json(404, {"error": "Not found"})


if __name__ == "__main__":
    FILES = {package.name: package for package in Path(sys.argv[1]).glob("*.tgz")}
    NAMES = {manifest_of(package)["name"]: package for package in FILES.values()}
    serve(Registry, Path(sys.argv[2]))
