"""Fix mode beside the same edit with no sandbox: many small files, one large file, and git storing what it has."""

import argparse
import os
from functools import partial
from pathlib import Path

from fix import Repository
from measure import compare, in_turn, scratch, seconds

SED = "find . -name '*.txt' -exec sed -i '1s/$/x/' {} +"
FRESH_FILES = "rm -r 0; git checkout -q 0; sleep 1; git status"
ONE_LINE = "echo more >> large"
MAKE_PACK = "head -c 300M /dev/urandom > noise; git add noise; git -c user.name=a -c user.email=a@example.com commit -qm b; git gc -q"
STORE_AGAIN = "cp 0/0/source-file-0.txt again; git add again; git rm -qf again"


def report_time(repository: Repository, work: str, script: str, rounds: int) -> None:
    def measure(start: list[object]) -> float:
        # Replacing a file that has reached the disk costs every rival the same wait, which would flatter cordon.
        seconds([*repository.owner, "sh", "-c", FRESH_FILES], repository.folder)
        return seconds([*start, "sh", "-ec", script], repository.folder)

    starts = {"outside": repository.owner, **repository.callers}
    times = in_turn({name: partial(measure, start) for name, start in starts.items()}, rounds)
    for caller in repository.callers:
        compare(f"{work}, {caller}", times[caller], "outside", times["outside"], "ms", 1000)


def report_memory(repository: Repository) -> None:
    size = os.path.getsize(repository.folder / "workspace/large")
    for caller, start in repository.callers.items():
        seconds(["time", "-f", "%M", "-o", "../peak", *start, "sh", "-c", ONE_LINE], repository.folder)
        peak = int((repository.folder / "peak").read_text()) * 1024
        print(f"its largest process, {caller}: {peak / 1e6:.0f} MB, {peak / size:.1f} times the file")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    with scratch() as folder:
        repository = Repository(folder, arguments.cordon, files=2000, changed=2000)
        seconds([*repository.owner, "sh", "-ec", MAKE_PACK], folder)
        report_time(repository, "git add of what a 300 MB pack has", STORE_AGAIN, arguments.rounds)
        report_time(repository, "sed -i on 2,000 files", SED, arguments.rounds)
        seconds([*repository.owner, "sh", "-c", "seq 12200000 > large"], folder)
        report_time(repository, "one line added to a 99 MB text file", ONE_LINE, arguments.rounds)
        report_memory(repository)


if __name__ == "__main__":
    main()
