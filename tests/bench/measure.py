"""What the benchmarks share: timing rivals in turn, and printing a ratio with its spread."""

import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
SANDBOX_RUNTIME = TOP / "build/tools/peers/node_modules/.bin/srt"


@contextmanager
def scratch(parent: Path = Path("/var/tmp")) -> Iterator[Path]:
    """A folder on disk with an empty home/ and workspace/."""
    with tempfile.TemporaryDirectory(prefix="cordon-bench-", dir=parent) as name:
        for part in ("home", "workspace"):
            (Path(name) / part).mkdir()
        yield Path(name)


def environment(folder: Path) -> dict[str, str]:
    return {"PATH": os.environ["PATH"], "HOME": str(folder / "home"), "GIT_CONFIG_NOSYSTEM": "1"}


def seconds(command: Sequence[object], folder: Path, variables: Mapping[str, str] = {}) -> float:
    """From start to exit, in the workspace. A failure ends the benchmark."""
    start = time.perf_counter()
    finished = subprocess.run(
        [str(word) for word in command],
        cwd=folder / "workspace",
        env={**environment(folder), **variables},
        stdin=subprocess.DEVNULL,
        capture_output=True,
    )
    elapsed = time.perf_counter() - start
    if finished.returncode != 0:
        raise SystemExit(f"{command} failed with {finished.returncode}: {finished.stderr.decode()[-2000:]}")
    return elapsed


def in_turn(rivals: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Measures each rival once a round, after one round to warm up, so that all meet the same noise."""
    samples = [{name: measure() for name, measure in rivals.items()} for _ in range(rounds + 1)][1:]
    return {name: [sample[name] for sample in samples] for name in rivals}


def spread(values: Sequence[float], scale: float = 1) -> str:
    """The median, and the first and third quartile."""
    low, middle, high = (scale * value for value in statistics.quantiles(values, n=4, method="inclusive"))
    digits = 0 if middle >= 100 else 1 if middle >= 10 else 2
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def compare(work: str, ours: Sequence[float], peer: str, theirs: Sequence[float], unit: str, scale: float = 1) -> None:
    ratios = [mine / other for mine, other in zip(ours, theirs)]
    print(f"{work}: cordon {spread(ours, scale)} {unit}; {peer} {spread(theirs, scale)} {unit}; ratio {spread(ratios)}")
