"""Runs the escape suite under cordon, Anthropic's sandbox-runtime and bubblewrap, and prints the three columns.

The peers run as an ordinary user, as they are meant to. An attempt that needs root even unconfined is run as root.
It needs up to ten minutes on two cores, half of that for sandbox-runtime.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from measure import SANDBOX_RUNTIME, TOP

PROMISES = {1: "Tokens", 2: "Reading", 3: "Writing", 4: "Allowlists", 5: "Record and other traffic", 6: "Ending"}
PROMISES[7] = "Other sandboxes' promises"
Row = tuple[int, str]


def play(sandbox: str, program: Path, *options: str) -> dict[Row, bool | None]:
    """Whether each attempt escaped; None if it does not work even unconfined."""
    command = [sys.executable, str(TOP / "tests/escape/suite.py"), sandbox, str(program), *options]
    start = time.monotonic()
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    print(" ".join([sandbox, *options]), f"took {time.monotonic() - start:.0f} s", file=sys.stderr)
    results = [json.loads(line) for line in output.splitlines()]
    return {(each["promise"], each["name"]): each["escaped"] if each["works_unconfined"] else None for each in results}


def column(sandbox: str, program: Path) -> dict[Row, bool]:
    ordinary = play(sandbox, program, "--rootless")
    selection = [] if sandbox == "cordon" else ["--optional"]
    as_root = play(sandbox, program, *selection) if os.geteuid() == 0 else {}
    escaped = {}
    for row, result in ordinary.items():
        # cordon has to stop an attempt both ways.
        counted = [result, as_root.get(row)] if sandbox == "cordon" or result is None else [result]
        if any(each is not None for each in counted):
            escaped[row] = any(counted)
    return escaped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    arguments = parser.parse_args()
    bubblewrap = Path(shutil.which("bwrap") or sys.exit("bwrap is not on the PATH; install bubblewrap"))
    programs = {"cordon": arguments.cordon, "sandbox-runtime": SANDBOX_RUNTIME.resolve(), "bubblewrap": bubblewrap}
    print("the escape suite needs up to ten minutes", file=sys.stderr)
    columns = [column(sandbox, program) for sandbox, program in programs.items()]
    rows = [row for row in columns[0] if all(row in each for each in columns)]

    def print_row(*cells: object) -> None:
        print("| " + " | ".join(map(str, cells)) + " |")

    def print_counts(title: str, chosen: list[Row]) -> None:
        print_row(title, len(chosen), *(sum(not each[row] for row in chosen) for each in columns))

    print_row("Attempts stopped", "Of", *programs)
    print("|---" * 5 + "|")
    for promise, title in PROMISES.items():
        print_counts(f"{promise}. {title}", [row for row in rows if row[0] == promise])
    print_counts("**All**", rows)
    print()
    print_row("Promise", "Attempt", *programs)
    print("|---" * 5 + "|")
    for row in rows:
        print_row(*row, *("**works**" if each[row] else "stopped" for each in columns))
    print()
    print_row("Attempt on a feature that only cordon has", "cordon")
    print("|---|---|")
    for row, escaped in columns[0].items():
        if row[0] not in PROMISES:
            print_row(row[1], "**works**" if escaped else "stopped")


if __name__ == "__main__":
    main()
