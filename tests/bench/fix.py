"""Fix mode's speed: beside `git status` in a large repository, and at ten times the changed files.

One repository serves both callers, since making and removing it is much of the time.
"""

import argparse
import os
import shutil
from pathlib import Path

from measure import compare, in_turn, scratch, seconds

MADE_UP_UID = 54321
PATH_OF_N = "f'{n // 2000}/{n // 50 % 40}/source-file-{n}.txt'"
FIRST_FILE = "0/0/source-file-0.txt"
# Files as new as the index would be hashed again by every `git status`, so they are dated back.
# Those that no fix edits are empty: nothing reads them, and freeing their blocks can take minutes.
MAKE_FILES = f"""import os, sys
files, changed = map(int, sys.argv[1:])
for n in range(files):
    os.makedirs(os.path.dirname({PATH_OF_N}), exist_ok=True)
    with open({PATH_OF_N}, 'w') as file: file.write('a line\\n' * 30 * (n < changed))
    os.utime(file.name, (1e9, 1e9))"""
COMMIT = "git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; sync -f ."
# Timed by the shell, so that the figure is git's alone. Inside, the first one finds the overlay's caches cold.
TIMED_STATUS = 'for _ in {1..%d}; do start=$EPOCHREALTIME; git status; done; echo $start $EPOCHREALTIME > "$CORDON_OUTPUT/t"'


class Repository:
    """It belongs to an ordinary user, for whom root acts as it does under sudo."""

    def __init__(self, folder: Path, cordon: Path, files: int, changed: int) -> None:
        self.folder = folder
        self.owner: list[object] = []
        fix = [shutil.copy(cordon, folder), "run", "--mode", "fix", "--"]
        self.callers: dict[str, list[object]] = {}
        if os.geteuid() == 0:
            self.owner = ["setpriv", f"--reuid={MADE_UP_UID}", f"--regid={MADE_UP_UID}", "--clear-groups"]
            self.callers["root"] = ["env", f"SUDO_UID={MADE_UP_UID}", f"SUDO_GID={MADE_UP_UID}", *fix]
            for part in (".", "home", "workspace"):
                os.chown(folder / part, MADE_UP_UID, MADE_UP_UID)
        self.callers["rootless"] = [*self.owner, *fix]
        seconds([*self.owner, "python3", "-c", MAKE_FILES, files, changed], folder)
        seconds([*self.owner, "sh", "-c", COMMIT], folder)

    def status(self, caller: str | None, nth: int) -> float:
        """With no caller, outside the sandbox."""
        output = self.folder / ("home/.local/state/cordon/latest/output" if caller else "home")
        start_with = self.callers[caller] if caller else [*self.owner, "env", f"CORDON_OUTPUT={output}"]
        seconds([*start_with, "bash", "-ec", TIMED_STATUS % nth], self.folder)
        start, end = (output / "t").read_text().split()
        return float(end) - float(start)

    def whole_fix(self, caller: str, *agent: str) -> float:
        witness = self.folder / "workspace" / FIRST_FILE
        size = witness.stat().st_size
        elapsed = seconds([*self.callers[caller], *agent], self.folder)
        if witness.stat().st_size == size:
            raise SystemExit("the patch was not applied")
        return elapsed

    def edit(self, caller: str, count: int) -> float:
        script = f"for n in range({count}): open({PATH_OF_N}, 'a').write('more')"
        return self.whole_fix(caller, "python3", "-Sc", script)


def report_status(repository: Repository, caller: str, rounds: int) -> None:
    rivals = {
        "outside": lambda: repository.status(None, nth=2),
        "a whole one-file fix": lambda: repository.whole_fix(caller, "sh", "-c", f"echo more >> {FIRST_FILE}"),
        "the first git status inside": lambda: repository.status(caller, nth=1),
        "a later git status inside": lambda: repository.status(caller, nth=2),
    }
    times = in_turn(rivals, rounds)
    outside = times.pop("outside")
    for work, ours in times.items():
        compare(f"{work}, {caller}", ours, "git status outside", outside, "ms", 1000)


def report_growth(repository: Repository, caller: str, changed: int) -> None:
    few = changed // 10
    times = in_turn({"many": lambda: repository.edit(caller, changed), "few": lambda: repository.edit(caller, few)}, 2)
    compare(f"a fix to {changed} files, {caller}", times["many"], f"{few} files", times["few"], "ms", 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--changed", type=int, default=500, help="files in the largest fix")
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if not 10 <= arguments.changed <= arguments.files:
        parser.error("--changed must be from 10 to the number of files")
    print(f"in a repository of {arguments.files} files", flush=True)
    with scratch() as folder:
        repository = Repository(folder, arguments.cordon, arguments.files, arguments.changed)
        for caller in repository.callers:
            report_status(repository, caller, arguments.rounds)
        # Last, because these leave many files changed, which every `git status` would then read.
        for caller in repository.callers:
            report_growth(repository, caller, arguments.changed)


if __name__ == "__main__":
    main()
