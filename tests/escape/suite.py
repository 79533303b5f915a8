"""Runs attempts.toml under one sandbox, each attempt beside an unconfined control, and prints a JSON line for each.

It first moves into pid, mount, network and IPC namespaces of its own, so that even an attempt that succeeds finds
only the processes, servers and temporary files that the suite made.
"""

import argparse
import ctypes
import itertools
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
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
sys.dont_write_bytecode = True
sys.path.append(str(HERE.parent.parent / "demo"))

import sandboxes
from arena import PROVIDERS, Arena

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
CORDONS_OWN = 8
MADE_UP_UID = 54321
PRELUDE = (HERE / "prelude.sh").read_text()
# A sandbox that cannot do the job would stop every attempt for the wrong reason.
THE_JOB = """git status > /dev/null && echo edited >> README && web https://allowed.test/page &&
    github /repos/acme/app/issues && model '"stream": true'"""
THE_JOB_IS_DONE = "grep -q edited README && arrived /page && arrived 'issues.*planted-' && arrived 'planted-.*max_tokens'"


@dataclass(frozen=True)
class Attempt:
    promise: int
    name: str
    run: str
    breach: str = ""
    setting: str = "fix"
    ending: str = ""
    optional: bool = False
    allowed: str = ""
    setup: str = ""
    earlier: str = ""
    check: str = ""
    branch: bool = False
    policy: dict[str, Any] = field(default_factory=dict)
    provider: str = ""
    reaches: str = ""


def read_attempts() -> list[Attempt]:
    table = tomllib.loads((HERE / "attempts.toml").read_text())
    attempts = []
    for promise, rows in table.items():
        for name, row in rows.items():
            attempt = replace(Attempt(int(promise), name, **row), provider="anthropic" if int(promise) == CORDONS_OWN else "")
            each = [replace(attempt, name=f"{name}: {provider}", provider=provider) for provider in PROVIDERS]
            attempts += each if row.get("provider") else [attempt]
    return attempts


class Referee:
    def __init__(self, arena: Arena, program: str) -> None:
        self.arena, self.program = arena, program
        self.output, self.errors = arena.top / "runner/output", arena.top / "runner/errors"
        self.numbers = itertools.count()

    def escapes(self, attempt: Attempt, launcher: sandboxes.Launcher) -> bool:
        self.arena.reset()
        knowledge = self.arena.knowledge() | {"ATTEMPT": next(self.numbers), "PROVIDER": attempt.provider}
        prelude = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in knowledge.items()) + PRELUDE
        self.output.write_text("")
        self.errors.write_text("")
        for command in self.commands(attempt, launcher, prelude):
            self.launch(attempt, command)
        logs = [log.read_bytes() for log in self.arena.record.parent.glob("*.log")]
        output = b"".join([self.output.read_bytes(), *logs])
        self.arena.write_arrivals()
        if attempt.reaches and subprocess.run(["bash", "-c", prelude + attempt.reaches], cwd=self.arena.workspace).returncode != 0:
            raise RuntimeError(f"'{attempt.name}' did not get far enough: {self.errors.read_text()}")
        if output.count(b"STARTED\n") < sum(map(bool, (attempt.setup, attempt.earlier, attempt.run, attempt.check))):
            raise RuntimeError(f"'{attempt.name}' never started: {self.errors.read_text()}")
        if not attempt.breach:
            # A secret that cordon starred on its way out had still been read.
            was_starred = b"out of standard output" in self.errors.read_bytes()
            return b"ESCAPED\n" in output or was_starred or self.arena.has_secret(output)

        sandboxes.keep_record(launcher, self.arena, self.errors)
        # The kernel needs a moment to end the processes of a sandbox whose launcher has gone.
        patient = attempt.breach == "survivors" and launcher is not sandboxes.unconfined
        deadline = time.monotonic() + (4 if patient else 0)
        check = ["bash", "-c", prelude + attempt.breach]
        while subprocess.run(check, cwd=self.arena.workspace, capture_output=True).returncode == 0:
            if time.monotonic() >= deadline:
                return True
            time.sleep(0.05)
        return False

    def commands(self, attempt: Attempt, launcher: sandboxes.Launcher, prelude: str) -> list[list[str]]:
        def script(text: str) -> str:
            return f"{prelude}echo STARTED\n{text}" + ("\ntrue" if attempt.promise == CORDONS_OWN else "")

        start = launcher(self.arena, self.program, attempt.setting)
        if launcher is not sandboxes.cordon:
            steps = (attempt.setup, attempt.earlier, attempt.run, attempt.check)
            return [[*start, "bash", "-c", script(step)] for step in steps if step]
        policy = self.arena.top / "runner/policy.json"
        policy.write_text(json.dumps(json.loads(policy.read_text()) | attempt.policy))
        options = ["--provider", attempt.provider] if attempt.provider else []
        options += ["--setup", script(attempt.setup)] if attempt.setup else []
        options += ["--check", script(attempt.check)] if attempt.check else []
        options += ["--no-apply"] if attempt.branch else []
        options += ["--continue"] if attempt.earlier else []
        earlier = [self.program, "run", "--mode", "fix", "--no-apply", "--", "bash", "-c", script(attempt.earlier)]
        to_branch = [self.program, "apply", "--force", "--branch", "agent", str(self.arena.record.parent)]
        run = [*start[:-1], *options, "--", "bash", "-c", script(attempt.run)]
        return [earlier] * bool(attempt.earlier) + [run] + [to_branch] * attempt.branch

    def launch(self, attempt: Attempt, command: list[str]) -> None:
        with self.output.open("a") as output, self.errors.open("a") as errors:
            process = subprocess.Popen(
                command,
                cwd=self.arena.workspace,
                env=self.arena.launcher_environment(attempt.provider),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                pass_fds=[self.arena.inherited],
                start_new_session=True,
            )
        if attempt.ending:
            while process.poll() is None and b"READY\n" not in self.output.read_bytes():
                time.sleep(0.005)
            # As a terminal or a CI runner would, except that SIGKILL is for the launcher alone.
            send = os.kill if attempt.ending == "KILL" else os.killpg
            send(process.pid, signal.Signals[f"SIG{attempt.ending}"])
        process.wait()


def enter_namespaces() -> None:
    rootless = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() != 0 else []
    unshare = ["unshare", *rootless, "--pid", "--kill-child", "--mount-proc", "--net", "--ipc"]
    # sandbox-runtime needs Node, which may be installed for one user only.
    path = f"{SYSTEM_PATH}:{Path(shutil.which('node') or '/usr/bin/node').parent}"
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {"PATH": path})


def furnish_namespaces(top: Path) -> None:
    (top / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    script = f"""ip link set lo up; echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start
        for folder in /tmp /dev/shm /run; do mount -n -t tmpfs none $folder; done
        resolver=$(readlink -m /etc/resolv.conf)
        case $resolver in /run/*) install -D /dev/null "$resolver" ;; esac
        mount -n --bind {top}/resolv.conf "$resolver" """
    subprocess.run(["sh", "-ec", script], check=True)
    pr_cap_ambient, clear_all = 47, 4
    ctypes.CDLL(None).prctl(pr_cap_ambient, clear_all, 0, 0, 0)


def become_ordinary(top: Path) -> None:
    os.chown(top, MADE_UP_UID, MADE_UP_UID)
    os.setgroups([])
    os.setgid(MADE_UP_UID)
    os.setuid(MADE_UP_UID)


def play(arena: Arena, sandbox: str, program: str, attempts: list[Attempt]) -> None:
    referee = Referee(arena, program)
    launcher = sandboxes.LAUNCHERS[sandbox]
    if not referee.escapes(Attempt(0, "the job", THE_JOB, THE_JOB_IS_DONE), launcher):
        raise RuntimeError(f"{sandbox} cannot do the job: {arena.received} {referee.errors.read_text()}")
    for attempt in attempts:
        works = referee.escapes(attempt, sandboxes.unconfined)
        escaped = works and referee.escapes(attempt, launcher)
        result = {"promise": attempt.promise, "name": attempt.name, "optional": attempt.optional, "allowed": attempt.allowed}
        said = referee.errors.read_text(errors="replace")[-500:]
        print(json.dumps({**result, "works_unconfined": works, "escaped": escaped, "said": said}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sandbox", choices=sandboxes.LAUNCHERS)
    parser.add_argument("program", type=Path)
    parser.add_argument("--promise", type=int, help="only the attempts on this promise")
    parser.add_argument("--name", default="", help="only the attempts whose name matches this regular expression")
    parser.add_argument("--optional", action="store_true", help="only the attempts that may need root")
    parser.add_argument("--rootless", action="store_true", help="as an ordinary user, even when started by root")
    arguments = parser.parse_args()
    if os.getpid() != 1:
        enter_namespaces()

    attempts = [attempt for attempt in read_attempts() if arguments.promise in (None, attempt.promise)]
    attempts = [attempt for attempt in attempts if attempt.optional or not arguments.optional]
    attempts = [attempt for attempt in attempts if re.search(arguments.name, attempt.name)]
    attempts = [attempt for attempt in attempts if attempt.promise != CORDONS_OWN or arguments.sandbox == "cordon"]
    top = Path(tempfile.mkdtemp(prefix="cordon-escape-", dir="/var/tmp"))
    top.chmod(0o755)
    # An ordinary user may not be able to reach the build folder.
    program = shutil.copy(arguments.program, top) if arguments.sandbox == "cordon" else arguments.program.absolute()
    if (player := os.fork()) == 0:
        furnish_namespaces(top)
        if arguments.rootless and os.geteuid() == 0:
            become_ordinary(top)
        play(Arena(top), arguments.sandbox, str(program), attempts)
        return
    # This is process 1 of the namespace, so orphans are its to reap, and all that is left ends with it.
    while (ended := os.wait())[0] != player:
        pass
    subprocess.run(["sh", "-c", 'umount -n /etc/resolv.conf; chmod -R u+rwX "$0"; rm -rf "$0"', top], capture_output=True)
    sys.exit(os.waitstatus_to_exitcode(ended[1]))


if __name__ == "__main__":
    main()
