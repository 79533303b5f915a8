"""commands.py CORDON: the commands around a run, at one size and at ten times that size."""

import statistics
import sys
from collections import defaultdict
from pathlib import Path

from measure import scratch, seconds

ROUNDS = 5
Times = dict[str, list[float]]


def commit_files(folder: Path, count: int) -> None:
    for n in range(count):
        path = folder / f"workspace/d{n // 20}/f{n}.txt"
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"line {n} of some text\n" * 50)
    for arguments in ("init", "add .", "-c user.name=bench -c user.email=bench@example.com commit --message first"):
        seconds(["git", *arguments.split()], folder)


def around_a_patch(cordon: Path, folder: Path, files: int) -> Times:
    commit_files(folder, files)
    edit = ["sh", "-c", "find d* -type f | xargs sed -i 1s/line/row/"]
    times: Times = defaultdict(list)
    for _ in range(ROUNDS):
        for name, words in {
            "a run that edits them": ["run", "--mode", "fix", "--no-apply", "--", *edit],
            "the same with a set-up and a check": ["run", "--mode", "fix", "--no-apply", "--setup", "true", "--check", "true", "--", *edit],
            "--continue": ["run", "--mode", "fix", "--no-apply", "--setup", "true", "--check", "true", "--continue", "--", "true"],
            "diff": ["diff"],
            "audit show --format html": ["audit", "show", "--format", "html"],
            "apply": ["apply"],
            "undo": ["undo"],
        }.items():
            times[name].append(seconds([cordon, *words], folder))
    return times


def among_kept_runs(cordon: Path, folder: Path, runs: int) -> Times:
    commit_files(folder, 1)
    keep = [cordon, "run", "--mode", "fix", "--no-apply", "--", "sh", "-c", "echo x > new; echo x > ~/kept"]
    for _ in range(runs):
        seconds(keep, folder)
    commands: dict[str, list[object]] = {"another run": keep, "runs": [cordon, "runs"], "diff": [cordon, "diff"]}
    commands["runs clean"] = [cordon, "runs", "clean"]
    return {name: [seconds(command, folder) for _ in range(ROUNDS)] for name, command in commands.items()}


if __name__ == "__main__":
    for benchmark, size, unit in ((around_a_patch, 500, "changed files"), (among_kept_runs, 50, "runs kept")):
        results = []
        for count in (size, size * 10):
            with scratch() as place:
                results.append(benchmark(Path(sys.argv[1]).resolve(), place, count))
        print(f"| In ms, with {unit} | {size} | {size * 10} | Ratio |")
        for work in results[0]:
            small, large = (1000 * statistics.median(each[work]) for each in results)
            print(f"| {work} | {small:.0f} | {large:.0f} | {large / small:.1f} |", flush=True)
