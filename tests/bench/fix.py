"""Fix mode's speed: beside `git status` in a large repository, and at ten times the changed files."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Timed from inside, so that the figure is git's alone. The first one finds the overlay's caches cold.
TIMED_STATUS = 'for _ in 1 2; do start=$EPOCHREALTIME; git status --short; echo "$start $EPOCHREALTIME"; done'


class Repository:
    def __init__(self, top: Path, cordon: Path, files: int, uid: int) -> None:
        self.cordon, self.uid, self.folder = cordon, uid, top / "repository"
        self.environment = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(top / "home")}
        for folder in (top / "home", self.folder):
            folder.mkdir()
            os.chown(folder, uid, uid if uid != os.geteuid() else -1)
        # Files as new as the index would be hashed again by every `git status`, so they are dated back.
        make = f"""import os
for number in range({files}):
    folder = f'{{number // 2000}}/{{number // 50 % 40}}'
    if number % 50 == 0: os.makedirs(folder)
    with open(f'{{folder}}/source-file-{{number}}.txt', 'w') as file: file.write(f'{{number % 100}}\\n' * 20)
    os.utime(file.name, (1e9, 1e9))"""
        self.run("python3", "-c", make)
        self.run("sh", "-c", "git init -q; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a; sync -f .")

    def run(self, *command: str) -> str:
        ids = [] if self.uid == os.geteuid() else ["setpriv", f"--reuid={self.uid}", f"--regid={self.uid}", "--clear-groups"]
        done = subprocess.run([*ids, *command], cwd=self.folder, env=self.environment, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{command} failed: {done.stderr}")
        return done.stdout

    def fix(self, script: str) -> str:
        return self.run(str(self.cordon), "run", "--mode", "fix", "--", "bash", "-c", script)

    def fix_and_check(self, script: str, witness: str) -> None:
        before = (self.folder / witness).stat().st_size
        self.fix(script)
        if (self.folder / witness).stat().st_size == before:
            raise RuntimeError("the patch was not applied")


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def status_times(output: str) -> list[float]:
    pairs = (line.split() for line in output.splitlines() if line[:1].isdigit())
    return [(float(end) - float(start)) * 1000 for start, end in pairs]


def report(work: str, beside: str, pairs: list[tuple[float, float]], reach: str) -> None:
    ratios = sorted(ours / theirs for ours, theirs in pairs)
    ours, theirs = (statistics.median(side) for side in zip(*pairs))
    spread = f"{statistics.median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
    print(f"| {work} | {ours:.0f} ms | {beside} | {theirs:.0f} ms | {spread} | {reach} |", flush=True)


def measure(repository: Repository, caller: str, rounds: int, changed: int) -> None:
    first = "0/0/source-file-0.txt"

    def edit(count: int) -> float:
        paths = f"f'{{n // 2000}}/{{n // 50 % 40}}/source-file-{{n}}.txt'"
        script = f"python3 -Sc \"for n in range({count}): open({paths}, 'a').write('more')\""
        return milliseconds(lambda: repository.fix_and_check(script, first))

    whole, cold, warm = [], [], []
    for _ in range(rounds):
        native = status_times(repository.run("bash", "-c", TIMED_STATUS))[1]
        inside = status_times(repository.fix(TIMED_STATUS))
        whole.append((milliseconds(lambda: repository.fix_and_check(f"echo more >> {first}", first)), native))
        cold.append((inside[0], native))
        warm.append((inside[1], native))
    report(f"A whole one-file fix, {caller}", "`git status`", whole, "1")
    report(f"The first `git status` inside, {caller}", "outside", cold, "2.5")
    report(f"A later `git status` inside, {caller}", "outside", warm, "2.5")
    scaling = [(edit(changed), edit(changed // 10)) for _ in range(max(rounds // 3, 1))]
    report(f"A fix to {changed:,} files, {caller}", f"{changed // 10:,} files", scaling, "about 10")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cordon", type=Path, default=ROOT / "build/bin/cordon")
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    print(f"Fix mode in a repository of {arguments.files:,} files\n")
    print("| Work | Time | Beside | Time | Ratio (spread) | At most |\n|---|---|---|---|---|---|")
    callers = {"root": 0, "rootless": 54321} if os.geteuid() == 0 else {"rootless": os.geteuid()}
    for caller, uid in callers.items():
        with tempfile.TemporaryDirectory(prefix="cordon-bench-", dir="/var/tmp") as name:
            top = Path(name)
            top.chmod(0o755)
            cordon = top / "cordon"
            cordon.write_bytes(arguments.cordon.read_bytes())
            cordon.chmod(0o755)
            measure(Repository(top, cordon, arguments.files, uid), caller, arguments.rounds, arguments.files // 10)


if __name__ == "__main__":
    main()
