"""Fix mode's speed: beside `git status` in a large repository, and at ten times the changed files."""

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
    def __init__(self, folder: Path, cordon: Path, files: int, uid: int) -> None:
        self.folder = folder
        self.caller: list[object] = []
        if uid != os.geteuid():
            self.caller = ["setpriv", f"--reuid={uid}", f"--regid={uid}", "--clear-groups"]
            for part in (".", "home", "workspace"):
                os.chown(folder / part, uid, uid)
        self.fix = [*self.caller, shutil.copy(cordon, folder), "run", "--mode", "fix", "--"]
        seconds([*self.caller, "python3", "-c", MAKE_FILES, files, files // 20], folder)
        seconds([*self.caller, "sh", "-c", COMMIT], folder)

    def status(self, inside: bool, nth: int) -> float:
        output = self.folder / ("home/.local/state/cordon/latest/output" if inside else "home")
        start_with = self.fix if inside else [*self.caller, "env", f"CORDON_OUTPUT={output}"]
        seconds([*start_with, "bash", "-ec", TIMED_STATUS % nth], self.folder)
        start, end = (output / "t").read_text().split()
        return float(end) - float(start)

    def whole_fix(self, *agent: str) -> float:
        witness = self.folder / "workspace" / FIRST_FILE
        size = witness.stat().st_size
        elapsed = seconds([*self.fix, *agent], self.folder)
        if witness.stat().st_size == size:
            raise SystemExit("the patch was not applied")
        return elapsed

    def edit(self, count: int) -> float:
        return self.whole_fix("python3", "-Sc", f"for n in range({count}): open({PATH_OF_N}, 'a').write('more')")


def report(repository: Repository, caller: str, rounds: int, changed: int) -> None:
    rivals = {
        "outside": lambda: repository.status(inside=False, nth=2),
        "a whole one-file fix": lambda: repository.whole_fix("sh", "-c", f"echo more >> {FIRST_FILE}"),
        "the first git status inside": lambda: repository.status(inside=True, nth=1),
        "a later git status inside": lambda: repository.status(inside=True, nth=2),
    }
    times = in_turn(rivals, rounds)
    outside = times.pop("outside")
    for work, ours in times.items():
        compare(f"{work}, {caller}", ours, "git status outside", outside, "ms", 1000)
    times = in_turn({"many": lambda: repository.edit(changed), "few": lambda: repository.edit(changed // 10)}, 3)
    compare(f"a fix to {changed} files, {caller}", times["many"], f"{changed // 10} files", times["few"], "ms", 1000)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    print(f"in a repository of {arguments.files} files")
    callers = {"root": 0, "rootless": MADE_UP_UID} if os.geteuid() == 0 else {"rootless": os.geteuid()}
    for caller, uid in callers.items():
        with scratch() as folder:
            repository = Repository(folder, arguments.cordon, arguments.files, uid)
            report(repository, caller, arguments.rounds, arguments.files // 20)


if __name__ == "__main__":
    main()
