"""Runs the compatibility suite under cordon and Anthropic's sandbox-runtime, and prints the tables.

cordon runs as root and rootless, and the worse verdict counts. sandbox-runtime runs as an ordinary user, as it is
meant to. It needs the tools of `scripts/install full bench`, and about a quarter of an hour on two cores.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path

from measure import SANDBOX_RUNTIME, TOP

PAGE, HEADING = TOP / "docs/compatibility.md", "\n## Results\n\n"
# From best to worst.
CELLS = {
    "same": "same",
    "same with the option": "same with `{option}`",
    "explained": "differs, and says why",
    "noisy": "**same, but reports a refusal**",
    "option not named": "**needs `{option}`, and does not say so**",
    "differs": "**differs**",
    "fails": "**fails**",
}
TOTALS = {
    "The same as outside": ("same",),
    "The same with one more option": ("same with the option",),
    "Not the same, and the sandbox says why": ("explained",),
    "Succeeds, with other output or files": ("noisy", "differs"),
    "Fails": ("option not named", "fails"),
}
PEERS = {"sandbox-runtime": "sandbox-runtime", "sandbox-runtime, all writable": "sandbox-runtime-writable"}
Row = dict[str, str]


def play(sandbox: str, program: Path, *options: str) -> list[Row]:
    command = [sys.executable, str(TOP / "tests/compat/jobs/suite.py"), sandbox, str(program), *options]
    start = time.monotonic()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(" ".join([sandbox, *options]), f"took {time.monotonic() - start:.0f} s", file=sys.stderr)
    rows: list[Row] = [json.loads(line) for line in output.splitlines()]
    for row in rows:
        if row["verdict"] not in CELLS:
            sys.exit(f"{row['name']}: {row['verdict']}: {row['detail']}")
    return rows


def table(head: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [head, ["---"] * len(head), *rows])


def results(columns: dict[str, list[Row]]) -> str:
    def cell(sandbox: str, row: Row) -> str:
        return CELLS[row["verdict"]].format(option=row["option"] if sandbox == "cordon" else "allowedDomains")

    totals = [
        [title, *(str(sum(row["verdict"] in verdicts for row in rows)) for rows in columns.values())]
        for title, verdicts in TOTALS.items()
    ]
    jobs = [[rows[0]["area"], rows[0]["name"], *map(cell, columns, rows)] for rows in zip(*columns.values(), strict=True)]
    version = json.loads((SANDBOX_RUNTIME.resolve().parents[1] / "package.json").read_text())["version"]
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    linux = ".".join(platform.release().split(".")[:2])
    callers = "as root and rootless, and the worse result counts" if os.geteuid() == 0 else "rootless"
    return "\n".join([
        f"With sandbox-runtime {version}, on {system}, Linux {linux}, {platform.machine()}.\ncordon ran {callers}.\n",
        table([f"Of {len(jobs)} jobs", *columns], totals),
        table(["Area", "Job", *columns], jobs),
    ])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--write", action="store_true", help="also replace the results in docs/compatibility.md")
    arguments = parser.parse_args()
    if not (TOP / "build/tools/compat/rust").exists() or not SANDBOX_RUNTIME.exists():
        sys.exit("the jobs' tools are missing; run scripts/install full bench")
    print("the compatibility suite needs about a quarter of an hour", file=sys.stderr)
    runs = [play("cordon", arguments.cordon, "--rootless")]
    if os.geteuid() == 0:
        runs.append(play("cordon", arguments.cordon))
    ours = [max(rows, key=lambda row: list(CELLS).index(row["verdict"])) for rows in zip(*runs, strict=True)]
    theirs = {title: play(peer, SANDBOX_RUNTIME.resolve(), "--rootless") for title, peer in PEERS.items()}
    text = results({"cordon": ours, **theirs})
    print(text, end="")
    if arguments.write:
        PAGE.write_text(PAGE.read_text().partition(HEADING)[0] + HEADING + text)


if __name__ == "__main__":
    main()
