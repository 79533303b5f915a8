"""Runs jobs.toml outside and inside one sandbox, and prints a JSON line with the verdict on each job.

It first moves into pid, mount, network and IPC namespaces of its own, so a job finds only the servers that it started.
"""

import argparse
import contextlib
import difflib
import functools
import hashlib
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

sys.dont_write_bytecode = True

from machine import Machine, enter_namespaces, remove

HERE = Path(__file__).resolve().parent
PRELUDE = (HERE / "prelude.sh").read_text()
IGNORED = "node_modules/\n__pycache__/\n.venv/\nbuild/\ntarget/\n"
DURATION = r"\b\d+(\.\d+)? ?(ms|s|secs?|seconds)\b"
# What cordon has no reason to say about a job that went as it does outside.
COMPLAINT = re.compile(r"^cordon: .*(\brefused\b|\bwithheld\b|\badd --).*", re.MULTILINE)
HUNG_AFTER_SECONDS = 300
GOOD_VERDICTS = ("same", "same with the option", "explained")


@dataclass(frozen=True)
class Job:
    area: str
    name: str
    run: str
    prints: str
    files: dict[str, str] = field(default_factory=dict)
    before: str = ""
    varies: str = ""
    option: str = ""
    says: str = ""
    slow: bool = False


@dataclass(frozen=True)
class Result:
    status: int
    output: str
    files: list[str]
    said: str  # by the sandbox, and not by the job

    def differences(self, other: "Result") -> str:
        mine, theirs = ([f"status {each.status}", *each.output.split("\n"), *each.files] for each in (self, other))
        return "\n".join(difflib.unified_diff(mine, theirs, "outside", "inside", n=1, lineterm=""))


def read_jobs() -> list[Job]:
    table = tomllib.loads((HERE / "jobs.toml").read_text())
    return [Job(area, name, **row) for area, rows in table.items() for name, row in rows.items()]


def cordon(machine: Machine, program: str, option: list[str]) -> list[str]:
    return [program, "run", "--mode", "fix", *option, "--"]


def sandbox_runtime(machine: Machine, program: str, option: list[str], other_writes: str = "deny") -> list[str]:
    """It may read everything and write the whole home, so of cordon's options only --forward needs a counterpart."""
    hosts = [f"127.0.0.1:{option[1]}"] if option[:1] == ["--forward"] else []
    settings = {
        "network": {"allowedDomains": hosts, "deniedDomains": [], "allowLocalBinding": True, "allowAllUnixSockets": True},
        "filesystem": {
            "default": other_writes,
            "denyRead": [],
            "allowWrite": [str(machine.home), "/tmp", "/run/postgresql"],
            "denyWrite": [],
            "allowGitConfig": True,
        },
        "allowNestedUserNamespaces": True,
    }
    file = machine.top / "settings.json"
    file.write_text(json.dumps(settings))
    # It points TMPDIR here.
    Path("/tmp/claude").mkdir()
    # Every JVM would announce the first, which is harmless. The others keep loopback away from its proxy.
    unset = ["JAVA_TOOL_OPTIONS", *(["NO_PROXY", "no_proxy"] if hosts else [])]
    return [program, "--settings", str(file), "--", "env", *(f"-u{name}" for name in unset)]


Launcher = Callable[[Machine, str, list[str]], list[str]]
LAUNCHERS: dict[str, Launcher] = {
    "cordon": cordon,
    "sandbox-runtime": sandbox_runtime,
    "sandbox-runtime-writable": functools.partial(sandbox_runtime, other_writes="allow"),
}


def describe_files(folder: Path, environment: dict[str, str]) -> Iterator[str]:
    """A line for each file that git does not ignore, also in submodules."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    listed = subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.PIPE).stdout
    for name in sorted(set(listed.split(b"\0")[:-1])):
        path = folder / os.fsdecode(name)
        if path.is_symlink():
            yield f"link {path} {path.readlink()}"
        elif path.is_file():
            yield f"file {path} {path.stat().st_mode:o} {hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
        elif (path / ".git").exists():
            yield from describe_files(path, environment)


def end_group(process: subprocess.Popen[bytes]) -> None:
    """Ends the servers that a job started, so that their ports are free for its next run."""
    with contextlib.suppress(ProcessLookupError):
        while True:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            time.sleep(0.005)


def play(machine: Machine, job: Job, launcher: Launcher | None, program: str = "", option: str = "") -> Result:
    machine.reset()
    for name, text in {".gitignore": IGNORED, **job.files}.items():
        path = machine.home / name[2:] if name.startswith("~/") else machine.checkout / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    # One shell prepares and launches, so that `before` can change the PATH and the folder as a user would.
    output, said, log = (machine.top / name for name in ("output", "said", "log"))
    script = f"""{PRELUDE}TOOLS={machine.tools}
        git init -q && commit Start
        {job.before}
        exec "$@" >{output} 2>{said}"""
    launch = launcher(machine, program, shlex.split(option)) if launcher else []
    output.unlink(missing_ok=True)
    with log.open("w") as file:
        process = subprocess.Popen(
            ["bash", "-c", script, "bash", *launch, "bash", "-c", f"exec 2>&1\n{PRELUDE}{job.run}"],
            cwd=machine.checkout,
            env=machine.environment(),
            stdin=subprocess.DEVNULL,
            stdout=file,
            stderr=file,
            start_new_session=True,
        )
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(HUNG_AFTER_SECONDS)
    end_group(process)
    if not output.exists():
        return Result(process.returncode or 1, f"`before` failed: {log.read_text(errors='replace')}", [], "")
    text = output.read_text(errors="backslashreplace")
    for pattern in filter(None, (job.varies, DURATION)):
        text = re.sub(pattern, "", text)
    files = list(describe_files(machine.checkout, machine.environment()))
    return Result(process.returncode, text, files, said.read_text(errors="replace"))


def judge(machine: Machine, job: Job, sandbox: str, program: str) -> tuple[str, str]:
    """The verdict, and what it rests on if it is a bad one."""
    outside = play(machine, job, None)
    if outside.status != 0 or not re.search(job.prints, outside.output):
        return "fails outside", f"status {outside.status}; it should print /{job.prints}/\n{outside.output}"

    launcher = LAUNCHERS[sandbox]
    inside = play(machine, job, launcher, program)
    verdict = "same"
    if differences := outside.differences(inside):
        option = job.option.replace("~", str(machine.home))
        if job.says and sandbox == "cordon" and re.search(job.says, inside.said):
            return "explained", ""
        if not option:
            return "fails" if inside.status else "differs", f"{differences}\n{inside.said}"
        first, inside = inside, play(machine, job, launcher, program, option)
        if left := outside.differences(inside):
            return "fails" if inside.status else "differs", f"with {option}:\n{left}\n{inside.said}"
        if sandbox == "cordon" and not re.search(re.escape(option) + r"(?![\w/-])", first.said):
            return "option not named", f"{option}\n{differences}\n{first.said}"
        verdict = "same with the option"
    if COMPLAINT.search(inside.said):
        return "noisy", inside.said
    return verdict, ""


def report(machine: Machine, jobs: list[Job], sandbox: str, program: str, as_text: bool) -> bool:
    all_good = True
    for job in jobs:
        start = time.monotonic()
        verdict, detail = judge(machine, job, sandbox, program)
        all_good &= verdict in GOOD_VERDICTS
        if as_text:
            print(f"{verdict}: {job.area}: {job.name} ({time.monotonic() - start:.1f} s)\n{detail}".rstrip(), flush=True)
        else:
            row = {"area": job.area, "name": job.name, "option": job.option, "verdict": verdict, "detail": detail}
            print(json.dumps(row), flush=True)
    return all_good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sandbox", choices=LAUNCHERS)
    parser.add_argument("program", type=Path)
    parser.add_argument("--pace", choices=("quick", "slow"), help="only the quick jobs, or only the slow ones")
    parser.add_argument("--name", default="", help="only the jobs whose 'AREA: NAME' matches this regular expression")
    parser.add_argument("--rootless", action="store_true", help="as an ordinary user, even when started by root")
    parser.add_argument("--text", action="store_true", help="print for people, and exit 1 after a bad verdict")
    arguments = parser.parse_args()
    if os.getpid() != 1:
        enter_namespaces()

    jobs = [job for job in read_jobs() if arguments.pace in (None, "slow" if job.slow else "quick")]
    jobs = [job for job in jobs if re.search(arguments.name, f"{job.area}: {job.name}")]
    if not jobs:
        sys.exit("no job matches")
    os.umask(0o022)
    top = Path(tempfile.mkdtemp(prefix="cordon-compat-", dir="/var/tmp"))
    top.chmod(0o755)
    # An ordinary user may not be able to reach the build folder.
    program = shutil.copy(arguments.program, top) if arguments.sandbox == "cordon" else arguments.program.absolute()
    if (player := os.fork()) == 0:
        machine = Machine(top, arguments.rootless)
        machine.furnish()
        all_good = report(machine, jobs, arguments.sandbox, str(program), arguments.text)
        sys.exit(arguments.text and not all_good)
    # This is process 1 of the namespace, so orphans are its to reap, and all that is left ends with it.
    while (ended := os.wait())[0] != player:
        pass
    remove(top)
    sys.exit(os.waitstatus_to_exitcode(ended[1]))


if __name__ == "__main__":
    main()
