"""overhead.py CORDON [NAME...]: whole jobs with and without the sandbox: 50 scripted turns of each agent, and a build."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from measure import TOP, compare, in_turn, scratch, seconds

TURNS = 50
KEY = "made-up-key-for-the-benchmark"
TOOLS = "Read,Grep,Bash"


@dataclass
class Agent:
    model: str
    shell: Callable[[str], dict[str, object]]
    # These make the agent outside as quiet and as unasking as its launcher does.
    arguments: list[str]
    files: Callable[[str], dict[str, str]] = lambda url: {}


AGENTS = {
    "claude": Agent(
        "claude-sonnet-4-6",
        lambda line: {"tool": "Bash", "input": {"command": line}},
        ["-p", "go", "--setting-sources", "", "--permission-mode", "dontAsk", "--tools", TOOLS, "--allowedTools", TOOLS],
    ),
    "codex": Agent(
        "gpt-5.5",
        lambda line: {"tool": "exec_command", "input": {"cmd": line}},
        ["exec", "--json", "go"],
        lambda url: {".codex/config.toml": (TOP / "agents/codex/config.toml").read_text() + f'base_url = "{url}/v1"\n'},
    ),
    "gemini": Agent(
        "gemini-2.5-pro",
        lambda line: {"tool": "run_shell_command", "input": {"command": line}},
        ["--skip-trust", "--yolo", "--output-format", "stream-json", "--prompt", "go"],
        lambda url: {".gemini/settings.json": (TOP / "agents/gemini_cli/settings.json").read_text()},
    ),
}


def agents_run(name: str, cordon: Path, folder: Path) -> None:
    agent = AGENTS[name]
    (folder / "workspace/notes.txt").write_text("a line to find\n" * 200)
    script, log = folder / "script.json", folder / "model.log"
    script.write_text(json.dumps([[agent.shell(f"head -n {turn} notes.txt | wc -l")] for turn in range(1, TURNS)]))
    stand_in = [sys.executable, "-B", str(TOP / "tests/providers/providers.py"), str(script), str(log)]

    with subprocess.Popen(stand_in, stdout=subprocess.PIPE) as model:
        assert model.stdout is not None
        url = f"http://127.0.0.1:{int(model.stdout.readline())}"
        variables = {
            "PATH": f"{os.environ['PATH']}:{TOP}/build/tools/node_modules/.bin",
            "ANTHROPIC_BASE_URL": url,
            "OPENAI_BASE_URL": url + "/v1",
            "GOOGLE_GEMINI_BASE_URL": url,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        } | dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY)
        for path, text in agent.files(url).items():
            (folder / "home" / path).parent.mkdir()
            (folder / "home" / path).write_text(text)

        def whole_run(*command: object) -> float:
            log.write_text("")
            elapsed = seconds([*command, "--model", agent.model], folder, variables)
            if len(log.read_text().splitlines()) < TURNS:
                raise SystemExit("the scripted run stopped early")
            return elapsed

        try:
            rivals = {
                "cordon": lambda: whole_run(cordon, name, "--mode", "fix", "--fail-on-deny", "go"),
                "bare": lambda: whole_run(name, *agent.arguments),
            }
            times = in_turn(rivals, 7)
        finally:
            model.kill()
    compare(f"{TURNS} turns of {name}", times["cordon"], "no sandbox", times["bare"], "s")


def own_build(cordon: Path, folder: Path) -> None:
    seconds(["git", "pull", TOP], folder)
    tools = TOP / "build/tools"
    configure = f"cmake --preset release -DCMAKE_INCLUDE_PATH='{tools}/valijson/usr/include'"
    build = ["sh", "-ec", f"{configure}; cmake --build build --target cordon_base; rm -r build"]
    confined = [cordon, "run", "--mode", "fix", "--read", tools, "--", *build]
    times = in_turn({"cordon": lambda: seconds(confined, folder), "bare": lambda: seconds(build, folder)}, 4)
    compare("configuring cordon and building its base library", times["cordon"], "no sandbox", times["bare"], "s")


if __name__ == "__main__":
    program = Path(sys.argv[1]).resolve()
    for job in sys.argv[2:] or [*AGENTS, "build"]:
        # With its home in a temporary folder, Claude Code leaves out a check before each command, but only outside.
        with scratch(TOP / "build") as place:
            seconds(["git", "init"], place)
            if job in AGENTS:
                agents_run(job, program, place)
            else:
                own_build(program, place)
