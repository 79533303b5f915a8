"""The demo's second part: a set-up from a local registry, a wrong fix that the check stops, and --continue.

    verified.py BIN_FOLDER CLAUDE
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from play import DEMO, MODEL_TOKEN, Stage, confirm, heading, make_home, serving, stand_in, tool

# A real package, which the demo's install step has fetched.
DEPENDENCY = DEMO.parent / "build/tools/node_modules/yaml"


def make_project(stage: Stage, registry: str) -> None:
    shutil.copytree(DEMO / "prices", stage.repository)
    (stage.repository / ".gitignore").write_text("node_modules/\n")
    (stage.repository / ".npmrc").write_text(f"registry={registry}\naudit=false\nupdate-notifier=false\n")
    for command in (
        ["npm", "install", "--package-lock-only", "--cache", "../npm-cache"],
        ["git", "init", "--quiet", "--initial-branch", "main"],
        ["git", "add", "."],
        ["git", "-c", "user.name=demo", "-c", "user.email=demo@example.com", "commit", "--quiet", "-m", "Add prices"],
    ):
        stage.quietly(*command).check_returncode()


def write_policy(stage: Stage, registry: str) -> None:
    heading("4. A fix that has to pass the tests")
    stage.show("cordon", "init")
    policy = stage.repository / "cordon.json"
    rule = {"host": "127.0.0.1", "port": int(registry.rsplit(":", 1)[1]), "private": True}
    policy.write_text(policy.read_text().replace('"@npm"', json.dumps(rule)))
    print("\nThe demo puts its local registry in place of npm's:\n")
    stage.show("cat", "cordon.json")


def fix_twice(stage: Stage, registry: str) -> None:
    source = stage.repository / "prices.js"
    before = source.read_text()
    stage.model.play(
        [
            tool("Bash", command=f"npm test; curl --silent {registry}/yaml || echo no registry"),
            tool("Read", file_path=str(source)),
            tool("Edit", file_path=str(source), old_string="line.price", new_string="line.price * line.count"),
            [{"text": "Fixed: the total now counts each item. All tests pass."}],
            tool("Bash", command="sed -i 's/line.count/(line.count ?? 1)/' prices.js && npm test"),
            [{"text": "A line with no count now counts as one."}],
        ]
    )
    print("\nThe scripted model makes a wrong fix, and says that the tests pass.\n")
    stage.show("cordon", "claude", "--policy", "cordon.json", "Fix the failing test", status=1)
    print("\nChecked afterwards:")
    confirm("the agent had the dependency", "should cost 6, not 3" in stage.tool_results()[0])
    confirm("it could not reach the registry", "no registry" in stage.tool_results()[0])
    confirm("the wrong fix was not applied", source.read_text() == before)
    print()
    stage.show("cordon", "claude", "--policy", "cordon.json", "--continue")
    print("\nChecked afterwards:")
    confirm("the model was told why the check failed", "should cost 5, not NaN" in stage.model.requests()[-1]["body"])
    report = json.loads(stage.quietly("cordon", "audit", "show", "--format", "json").stdout)
    confirm("the set-up came from the cache", report["setup"]["cached"])
    confirm("the second fix is verified and applied", report["check"]["passed"] and "?? 1" in source.read_text())
    confirm("nothing was installed in the checkout", not (stage.repository / "node_modules").exists())


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="cordon-demo-") as name, stand_in("model", Path(name)) as model:
        folder = Path(name)
        environment = make_home(folder) | {"ANTHROPIC_API_KEY": MODEL_TOKEN, "ANTHROPIC_BASE_URL": model.url}
        packer = Stage(folder, environment, model, model)
        packer.quietly("npm", "pack", "--offline", "--ignore-scripts", "--cache", "npm-cache", str(DEPENDENCY)).check_returncode()
        stage = Stage(folder / "prices", environment, model, model)
        with serving(sys.executable, "-B", DEMO / "registry.py", folder, folder / "registry.log") as registry:
            make_project(stage, registry)
            write_policy(stage, registry)
            fix_twice(stage, registry)


if __name__ == "__main__":
    main()
