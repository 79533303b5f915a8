"""overhead.py CORDON: whole jobs with and without the sandbox, a scripted Claude Code run and a C++ build."""

import json
import subprocess
import sys
from pathlib import Path

from measure import TOP, compare, in_turn, scratch, seconds

CLAUDE = TOP / "build/tools/node_modules/.bin/claude"
TURNS = 50
SOURCES = 12


def claude_run(cordon: Path, folder: Path) -> None:
    notes = folder / "workspace/notes.txt"
    notes.write_text("a line to find\n" * 200)
    steps = [
        {"tool": "Read", "input": {"file_path": str(notes)}},
        {"tool": "Grep", "input": {"pattern": "find"}},
        {"tool": "Bash", "input": {"command": "wc -l notes.txt | cat"}},
    ]
    script, log = folder / "script.json", folder / "model.log"
    script.write_text(json.dumps([[steps[turn % len(steps)]] for turn in range(TURNS - 1)]))
    tools = "Read,Grep,Bash"
    claude: list[object] = [CLAUDE, "-p", "go", "--setting-sources", "", "--no-session-persistence"]
    claude += ["--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools]
    quiet = "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"

    with subprocess.Popen([sys.executable, "-B", TOP / "demo/model.py", script, log], stdout=subprocess.PIPE) as model:
        assert model.stdout is not None
        variables = {
            "ANTHROPIC_BASE_URL": f"http://127.0.0.1:{int(model.stdout.readline())}",
            "ANTHROPIC_API_KEY": "sk-ant-made-up-for-the-benchmark",
            quiet: "1",
        }

        def whole_run(command: list[object]) -> float:
            log.write_text("")
            elapsed = seconds(command, folder, variables)
            if len(log.read_text().splitlines()) < TURNS:
                raise SystemExit("the scripted run stopped early")
            return elapsed

        try:
            confined = [cordon, "run", "--mode", "fix", "--env", quiet, "--", *claude]
            times = in_turn({"cordon": lambda: whole_run(confined), "bare": lambda: whole_run(claude)}, 40)
        finally:
            model.kill()
    compare(f"a {TURNS}-turn Claude Code run", times["cordon"], "no sandbox", times["bare"], "s")


def cpp_build(cordon: Path, folder: Path) -> None:
    workspace = folder / "workspace"
    for index in range(SOURCES):
        (workspace / f"part{index}.cpp").write_text(
            f"#include <map>\n#include <sstream>\nstd::string part{index}(std::map<int, std::string> all) {{\n"
            "  std::ostringstream out;\n  for (auto& [key, text] : all) out << key << text;\n  return out.str();\n}\n"
        )
    (workspace / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(parts CXX)\nfile(GLOB all *.cpp)\nadd_library(parts SHARED ${all})\n"
    )
    build = ["sh", "-ec", "cmake -G Ninja -B build -DCMAKE_BUILD_TYPE=Release; cmake --build build; rm -r build"]
    confined = [cordon, "run", "--mode", "fix", "--", *build]
    times = in_turn({"cordon": lambda: seconds(confined, folder), "bare": lambda: seconds(build, folder)}, 15)
    compare(f"configuring and building {SOURCES} C++ files", times["cordon"], "no sandbox", times["bare"], "s")


if __name__ == "__main__":
    for benchmark in (claude_run, cpp_build):
        # With its home in a temporary folder, Claude Code leaves out a check before each command, but only outside.
        with scratch(TOP / "build") as place:
            seconds(["git", "init"], place)
            benchmark(Path(sys.argv[1]).resolve(), place)
