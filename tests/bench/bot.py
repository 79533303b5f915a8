"""bot.py CORDON: each step of the bot's review and fix, on a small and a large change.

The real Claude Code runs. GitHub and the model, which answers at once, are local stand-ins, so the processor's time says
more than the clock's, which includes theirs.
"""

import json
import os
import resource
import statistics
import sys
import urllib.request
from collections import defaultdict
from pathlib import Path
from typing import Any

from measure import TOP, scratch, seconds

sys.path.insert(0, str(TOP / "demo"))

from play import serving  # noqa: E402

ROUNDS = 3
SIZES = (20, 200)
FINDING = {"severity": "major", "path": "f0.py", "line": 1, "title": "Wrong", "detail": "Why."}
REVIEW = {"summary": "It edits.", "findings": [FINDING], "threads": [], "unread": []}
FIX = {"title": "Edit", "summary": "It edits.", "testing": "None.", "replies": []}
GIT = "git -c user.name=maya -c user.email=maya@example.com -c http.extraHeader='Authorization: Bearer user-maya'"


def answer(result: object) -> list[dict[str, object]]:
    return [{"tool": "StructuredOutput", "input": result}]


VERIFYING = {"when": "try to disprove", "turns": [answer({"verdicts": [{"claim": 1, "reason": "See it.", "holds": True}]})]}
TURNS = {"review": [answer(REVIEW)], "fix": [[{"tool": "Bash", "input": {"command": "sed -i 2s/.*/fixed/ f*.py"}}], answer(FIX)]}


def cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


class Project:
    def __init__(self, folder: Path, github: str, model: str, size: int) -> None:
        self.folder, self.github, self.size = folder, github, size
        self.variables = {
            "PATH": f"{os.environ['PATH']}:{TOP}/build/tools/node_modules/.bin",
            "RUNNER_TEMP": str(folder),
            "GITHUB_API_URL": github,
            "GITHUB_SERVER_URL": github,
            "GITHUB_REPOSITORY": "acme/shop",
            "GITHUB_EVENT_NAME": "issue_comment",
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "CORDON_BOT_ENABLED": "true",
            "CORDON_BOT_LOGIN": "cordon[bot]",
            "ANTHROPIC_BASE_URL": model,
            "ANTHROPIC_API_KEY": "sk-ant-made-up-for-the-benchmark",
        }
        self.push("main", f"git init -q; for n in $(seq 0 {size - 1}); do seq -f 'line %g' 100 > f$n.py; done")

    def send(self, path: str, body: object) -> Any:
        request = urllib.request.Request(self.github + path, json.dumps(body).encode(), {"Authorization": "Bearer user-maya"})
        with urllib.request.urlopen(request) as reply:
            return json.load(reply)

    def push(self, branch: str, script: str) -> None:
        save = f"git add -A; {GIT} commit -qm {branch}; {GIT} push -q {self.github}/acme/shop.git HEAD:refs/heads/{branch}"
        seconds(["sh", "-ec", f"{script}; {save}"], self.folder)

    def open_pull(self, branch: str) -> int:
        self.push(branch, f"sed -i '1s/.*/{branch}/' f*.py")
        number: int = self.send("/repos/acme/shop/pulls", {"title": "Edit", "base": "main", "head": branch})["number"]
        for count in range(self.size):
            self.send(f"/repos/acme/shop/issues/{number}/comments", {"body": f"Remark {count}."})
        return number

    def ask(self, bot: Path, number: int, command: str) -> dict[str, tuple[float, float]]:
        """Returns the clock's and the processor's seconds for each step."""
        self.send(f"/repos/acme/shop/issues/{number}/comments", {"body": f"/{command}"})
        (self.folder / "script.json").write_text(json.dumps([VERIFYING, {"when": "", "turns": TURNS[command]}]))
        hook = self.send("/_/webhooks", {})[-1]
        (self.folder / "event.json").write_text(json.dumps(hook["payload"]))
        out = self.folder / f"{command}-{number}"
        steps: list[tuple[list[object], str]] = [(["gate"], "read"), (["start"], "app"), (["analyze", "--out", out], "read"), (["post", out], "app")]
        times = {}
        for words, token in steps:
            before = cpu_seconds()
            elapsed = seconds([bot, *words], self.folder, self.variables | {"GH_TOKEN": token, "GITHUB_RUN_ID": str(hook["run"])})
            times[f"{command}: {words[0]}"] = (elapsed, cpu_seconds() - before)
        if not (out / ("changes.patch" if command == "fix" else "result.json")).stat().st_size:
            raise SystemExit(f"the {command} gave nothing")
        return times


def measure(bot: Path, size: int) -> dict[str, str]:
    samples = defaultdict(list)
    with scratch() as folder:
        model = [TOP / "tests/providers/providers.py", folder / "script.json", folder / "model.log"]
        with serving("node", TOP / "tests/bot/github/server.mjs", folder / "server") as github, serving(sys.executable, "-B", *model) as url:
            project = Project(folder, github, url, size)
            for count in range(ROUNDS):
                number = project.open_pull(f"change-{count}")
                for step, times in (project.ask(bot, number, "review") | project.ask(bot, number, "fix")).items():
                    samples[step].append(times)
    return {step: "{:.0f} ({:.0f})".format(*(1000 * statistics.median(kind) for kind in zip(*times))) for step, times in samples.items()}


if __name__ == "__main__":
    columns = [measure(Path(sys.argv[1]).resolve().with_name("cordon-bot"), size) for size in SIZES]
    print("| ms (of the processor's) | " + " | ".join(f"{size} files and comments" for size in SIZES) + " |")
    for name in columns[0]:
        print(f"| {name} | " + " | ".join(column[name] for column in columns) + " |")
