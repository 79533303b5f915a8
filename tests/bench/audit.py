"""audit.py CORDON: reading a million records, and how time grows with ten times the records or the rules."""

import hashlib
import json
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import environment, in_turn, scratch, seconds, spread

ROUNDS = 3


def events(count: int) -> Iterator[dict[str, object]]:
    """Requests with their responses, programs, and refusals of ever new hosts, which a report must not keep all of."""
    yield {"event": "start", "version": 1, "command": ["agent"], "policy": {"mode": "fix"}}
    get = {"event": "request", "route": "host", "method": "GET", "port": 443}
    for number in range(1, count - 1):
        if number % 10 == 0:
            host = f"host-{number}.example"
            yield get | {"host": host, "path": "/", "verdict": "deny", "reason": "host not allowed", "cure": f"--allow-host {host}"}
        elif number % 10 == 9:
            yield {"event": "exec", "name": "/usr/bin/cc", "arguments": ["cc", "-c", f"{number}.c"], "verdict": "allow"}
        elif number % 2 == 1:
            yield get | {"host": "registry.npmjs.org", "path": f"/package-{number}", "verdict": "allow", "reason": "rule @npm"}
        else:
            sizes = {"status": 200, "bytes_sent": 300, "bytes_received": 4000, "ms": 12.5}
            yield {"event": "response", "request": number - 1, "host": "registry.npmjs.org", **sizes}
    yield {"event": "end", "outcome": "ok", "exit": 0, "applied": False}


def write_run(folder: Path, count: int) -> Path:
    folder.mkdir()
    digest = "0" * 64
    with (folder / "audit.jsonl").open("wb") as log:
        for seq, event in enumerate(events(count)):
            line = json.dumps({"seq": seq, "time": "2026-01-01T00:00:00.000Z", **event, "prev": digest}, separators=(",", ":"))
            digest = hashlib.sha256(line.encode()).hexdigest()
            log.write(line.encode() + b"\n")
    return folder


def write_policy(path: Path, count: int) -> Path:
    rules = [{"host": f"host-{number}.example", "paths": ["/v1/**"]} for number in range(count)]
    path.write_text(json.dumps({"network": rules}))
    return path


def peak_mebibytes(command: list[object], folder: Path) -> float:
    """By GNU time: a child's own account would start from this interpreter's size."""
    words = ["/usr/bin/time", "--format=%M", *map(str, command)]
    finished = subprocess.run(words, cwd=folder / "workspace", env=environment(folder), capture_output=True, check=True)
    return int(finished.stderr.split()[-1]) / 1024


def grow(work: str, small: list[object], large: list[object], folder: Path) -> None:
    times = in_turn({"small": partial(seconds, small, folder), "large": partial(seconds, large, folder)}, ROUNDS)
    ratios = [many / few for few, many in zip(times["small"], times["large"])]
    print(
        f"{work}: {spread(times['large'], 1000)} ms, {spread(ratios)} times as long as for a tenth;"
        f" {peak_mebibytes(large, folder):.1f} MiB, and {peak_mebibytes(small, folder):.1f} for a tenth"
    )


def main(cordon: str) -> None:
    with scratch() as folder:
        few, many = (write_run(folder / str(count), count) for count in (100_000, 1_000_000))
        for work in ("show", "show --format html", "verify", "learn"):
            words: list[object] = [cordon, "audit", *work.split()]
            grow(f"audit {work}, 1,000,000 records", [*words, few], [*words, many], folder)
        few, many = (write_policy(folder / f"{count}.json", count) for count in (1_000, 10_000))
        words = [cordon, "policy", "explain", "GET", "https://host-999.example/v1/a", "--policy"]
        grow("policy explain, 10,000 rules", [*words, few], [*words, many], folder)


if __name__ == "__main__":
    main(sys.argv[1])
