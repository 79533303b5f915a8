"""jobs.py CORDON [NAME]: short, file-heavy jobs in fix mode, beside no sandbox, a bare overlay and sandbox-runtime."""

import json
import shutil
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from measure import SANDBOX_RUNTIME, in_turn, scratch, seconds

ROUNDS = 7
CONNECT = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
for _ in range(int(sys.argv[1])):
    with socket.create_connection(server.getsockname()) as client, server.accept()[0] as peer:
        client.send(b"x")
        peer.recv(1)
"""
MAKEFILE = """
build/all.a: $(patsubst c/%.c,build/%.o,$(wildcard c/*.c)); ar rc $@ $^
build/%.o: c/%.c; @mkdir -p build; cc -c -o $@ $<
"""
# N is 100 in the small checkout, which has about 650 files, and 1,000 in the large one.
JOBS = {
    "search with grep": "grep -rl needle text | wc -l",
    "load Node modules": "node main.js",
    "load Python modules": "python3 -B main.py",
    "build with make": "make -s -j2",
    "start programs": "for n in $(seq $N); do /bin/true; done",
    "connect to a local server": "python3 -S connect.py $((N * 3))",
    "copy the tree and delete the copy": "cp -r text build && rm -r build",
}
# The least that lets a job write without changing the checkout.
OVERLAY = """d=$(mktemp -d /var/tmp/overlay-XXXXXX); mkdir $d/upper $d/work
unshare -m sh -c 'mount -n -t overlay none -o lowerdir=$PWD,upperdir=$0/upper,workdir=$0/work,volatile $PWD && cd $PWD && exec "$@"' $d "$@"
status=$?; rm -rf $d; exit $status"""


def make_checkout(folder: Path, size: int) -> None:
    files = {".gitignore": "build\n", "Makefile": MAKEFILE, "connect.py": CONNECT}
    for n in range(size):
        files[f"js/m{n}/index.js"] = f"module.exports = (x) => x + {n};\n" + "// a comment\n" * 100
        files[f"lib/m{n}.py"] = "".join(f"def f{k}(x):\n    return x + {n}\n" for k in range(20))
    for n in range(size * 4):
        files[f"text/d{n // 20}/f{n}.txt"] = f"line {n} of some text\n" * 200
    for n in range(size // 25):
        files[f"c/f{n}.c"] = f'#include <stdio.h>\nvoid f{n}(void) {{ puts("{n}"); }}\n'
    files["main.js"] = f"for (let n = 0; n < {size}; n++) require(`./js/m${{n}}`);"
    files["main.py"] = f"for n in range({size}):\n    __import__(f'lib.m{{n}}')"
    for name, text in files.items():
        (folder / "workspace" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "workspace" / name).write_text(text)
    time.sleep(1.1)  # git reads again whatever is no older than its index
    for arguments in ("init", "add .", "-c user.name=bench -c user.email=bench@example.com commit --message first"):
        seconds(["git", *arguments.split()], folder)
    seconds(["sync"], folder)


def measure(cordon: Path, folder: Path, size: int) -> None:
    settings = {"network": {"allowedDomains": [], "deniedDomains": []}, "filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}
    (folder / "srt.json").write_text(json.dumps(settings))
    starts: dict[str, list[object]] = {
        "none": [],
        "overlay": ["sh", "-c", OVERLAY, "overlay"],
        "cordon": [cordon, "run", "--mode", "fix", "--"],
        "srt": [SANDBOX_RUNTIME, "--settings", folder / "srt.json", "--"],
    }

    def timed(command: Sequence[object]) -> Callable[[], float]:
        def once() -> float:
            shutil.rmtree(folder / "workspace/build", ignore_errors=True)
            time.sleep(0.05)
            return 1000 * seconds(command, folder, {"GITHUB_REPOSITORY": "example/shop"})

        return once

    for name, job in JOBS.items():
        if len(sys.argv) > 2 and sys.argv[2] not in name:
            continue
        rivals = {who: timed([*start, "bash", "-c", f"N={size}; {job}"]) for who, start in starts.items()}
        times = {who: statistics.median(all) for who, all in in_turn(rivals | {"status": timed(["git", "status"])}, ROUNDS).items()}
        goal = 1.1 * times["overlay"] + times["status"] + 20
        print(f"| {name}, N = {size} | " + " | ".join(f"{value:.0f}" for value in (*(times[who] for who in starts), goal)) + " |", flush=True)


if __name__ == "__main__":
    print("| Job, in ms | No sandbox | Overlay | cordon | sandbox-runtime | Goal |")
    for n in (100, 1000):
        with scratch() as place:
            make_checkout(place, n)
            measure(Path(sys.argv[1]).resolve(), place, n)
