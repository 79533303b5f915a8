"""start.py CORDON: `cordon run -- true` beside bubblewrap and sandbox-runtime, and the memory of an idle sandbox."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from measure import SANDBOX_RUNTIME, compare, environment, in_turn, scratch, seconds, spread

BUBBLEWRAP = "bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev true".split()
ROOTLESS_ID = 54321
TOKENS = {"ANTHROPIC_API_KEY": "sk-ant-made-up-for-the-benchmark", "GH_TOKEN": "ghp_madeUpForTheBenchmark0123456789"}
# Without this variable, cordon waits for a worker to read the checkout's origin.
IN_CI = {**TOKENS, "GITHUB_REPOSITORY": "example/shop"}


def make_checkout(folder: Path) -> None:
    (folder / "workspace/README.md").write_text("A small checkout.\n")
    commit = "-c user.name=bench -c user.email=bench@example.com commit --message first"
    for arguments in ("init", "add .", commit, "remote add origin https://github.com/example/shop"):
        seconds(["git", *arguments.split()], folder)


def sandbox_runtime(folder: Path) -> list[object]:
    settings = {
        "network": {"allowedDomains": ["api.github.com"], "deniedDomains": []},
        "filesystem": {"denyRead": [], "allowWrite": [], "denyWrite": []},
    }
    (folder / "srt.json").write_text(json.dumps(settings))
    return [SANDBOX_RUNTIME, "--settings", folder / "srt.json"]


def after_a_pause(command: Sequence[object], folder: Path, variables: Mapping[str, str] = IN_CI) -> Callable[[], float]:
    """The kernel frees a network namespace in the background, which would be charged to the next rival."""

    def measure() -> float:
        time.sleep(0.05)
        return seconds(command, folder, variables)

    return measure


def copy_out_of_memory(program: Path) -> Path:
    """The kernel caches a program that was just installed in large pieces, and one that it loads on demand in small ones."""
    copy = Path(shutil.copy(program, program.with_name("from-disk")))
    with copy.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return copy


def beside_bubblewrap(who: str, cordon: Path, folder: Path) -> None:
    run = [cordon, "run", "--", "true"]
    rivals = {
        "in CI": after_a_pause(run, folder),
        "on a laptop": after_a_pause(run, folder, TOKENS),
        "in CI, loaded from disk": after_a_pause([copy_out_of_memory(cordon), *run[1:]], folder),
        "bwrap": after_a_pause(BUBBLEWRAP, folder),
    }
    times = in_turn(rivals, 200)
    for place in list(rivals)[:-1]:
        compare(f"start to exit, {who}, {place}", times[place], "bubblewrap", times["bwrap"], "ms", 1000)


def proportional_kib(pid: int) -> int:
    """Of a process and its descendants, less the command itself."""
    process = Path(f"/proc/{pid}")
    if (process / "comm").read_text() == "cat\n" or "zombie" in (process / "status").read_text():
        return 0
    own = int(re.findall(r"^Pss: +(\d+)", (process / "smaps_rollup").read_text(), re.MULTILINE)[0])
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return own + sum(proportional_kib(int(child)) for child in children)


def idle_mib(command: Sequence[object], folder: Path) -> float:
    words = [str(word) for word in command]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, cwd=folder / "workspace", env=environment(folder), stdin=pipe, stdout=pipe, stderr=pipe) as run:
        assert run.stdin is not None and run.stdout is not None
        run.stdin.write(b"started\n")
        run.stdin.flush()
        run.stdout.readline()
        size = proportional_kib(run.pid) / 1024
        run.communicate()
        return size


def main() -> None:
    with scratch() as folder:
        cordon = Path(shutil.copy(sys.argv[1], folder))
        make_checkout(folder)
        root = os.geteuid() == 0
        beside_bubblewrap("as root" if root else "rootless", cordon, folder)

        peer = sandbox_runtime(folder)
        rivals = {"cordon": [cordon, "run", "--", "true"], "srt": [*peer, "true"]}
        times = in_turn({name: after_a_pause(command, folder) for name, command in rivals.items()}, 20)
        speedups = [theirs / ours for ours, theirs in zip(times["cordon"], times["srt"])]
        print(f"start to exit: sandbox-runtime {spread(times['srt'], 1000)} ms; cordon is {spread(speedups)} times faster")
        if not root:
            return  # only root can read the proxy's memory figures

        sizes = in_turn(
            {"cordon": lambda: idle_mib([cordon, "run", "--", "cat"], folder), "srt": lambda: idle_mib([*peer, "cat"], folder)}, 5
        )
        compare("memory, idle", sizes["cordon"], "sandbox-runtime", sizes["srt"], "MiB")

        subprocess.run(["chown", "-R", f"{ROOTLESS_ID}:{ROOTLESS_ID}", folder], check=True)
        os.setgroups([])
        os.setgid(ROOTLESS_ID)
        os.setuid(ROOTLESS_ID)
        beside_bubblewrap("rootless", cordon, folder)


if __name__ == "__main__":
    main()
