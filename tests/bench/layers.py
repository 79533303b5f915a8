"""What a cached set-up and --continue add to a run, and a cold `npm ci` beside the same one outside.

The project has 300 generated packages of 100 files each, which a local stand-in for the registry serves.
"""

import io
import json
import shutil
import sys
import tarfile
from pathlib import Path

from measure import TOP, compare, in_turn, scratch, seconds, spread

sys.path.insert(0, str(TOP / "demo"))

from play import serving  # noqa: E402

PACKAGES, FILES = 300, 100


def make_package(folder: Path, name: str) -> None:
    files = {f"lib/{n // 20}/file-{n}.js": f"// {name} {n}\n" + "exports.a = 1;\n" * 200 for n in range(FILES - 1)}
    files["package.json"] = json.dumps({"name": name, "version": "1.0.0"})
    with tarfile.open(folder / f"{name}-1.0.0.tgz", "w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))


def make_project(folder: Path, registry: str, names: list[str]) -> None:
    workspace = folder / "workspace"
    (workspace / "package.json").write_text(json.dumps({"dependencies": dict.fromkeys(names, "1.0.0")}))
    (workspace / ".npmrc").write_text(f"registry={registry}\naudit=false\nupdate-notifier=false\n")
    (workspace / ".gitignore").write_text("node_modules/\n")
    commit = "git init -q -b main; git add -A; git -c user.name=a -c user.email=a@example.com commit -qm a"
    seconds(["sh", "-ec", f"npm install --package-lock-only --cache ../lock-cache; {commit}"], folder)
    network = [{"host": "127.0.0.1", "port": int(registry.rsplit(":", 1)[1]), "private": True}]
    setup = {"run": "TIMEFORMAT=%R; time npm ci", "network": network, "key": ["package-lock.json"]}
    (folder / "policy.json").write_text(json.dumps({"setup": setup, "network": network}))


def measure(folder: Path) -> None:
    run = [sys.argv[1], "run", "--mode", "fix"]
    with_setup = [*run, "--policy", "../policy.json"]
    # A token makes cordon search the set-up's files for it.
    token = {"ANTHROPIC_API_KEY": "sk-ant-made-up-0123456789"}

    def outside() -> float:
        seconds(["sync"], folder)
        elapsed = seconds(["npm", "ci"], folder)
        for made in ("workspace/node_modules", "home/.npm"):
            shutil.rmtree(folder / made)
        return elapsed

    def cold() -> float:
        seconds([sys.argv[1], "runs", "clean", "--older-than", "0"], folder)
        seconds(["sync"], folder)
        elapsed = seconds([*with_setup, "--", "true"], folder, token)
        alone.append(float((latest / "setup.log").read_text().split()[-1]))
        return elapsed

    latest = folder / "home/.local/state/cordon/latest"
    alone: list[float] = []
    times = in_turn({"outside": outside, "cordon": cold}, 5)
    compare("a cold npm ci, alone", alone[-len(times["outside"]) :], "outside", times["outside"], "s")
    compare("a cold npm ci, sealed and cached", times["cordon"], "outside", times["outside"], "s")

    look = ["--", "test", "-e", "node_modules/package-0/package.json"]
    seconds([*with_setup, "--setup", "", "--", "npm", "ci"], folder, token)
    first = latest.resolve()
    times = in_turn(
        {
            "plain": lambda: seconds([*run, "--", "true"], folder, token),
            "a cached set-up": lambda: seconds([*with_setup, *look], folder, token),
            "--from": lambda: seconds([*run, "--from", first, *look], folder, token),
        },
        30,
    )
    for name in ("a cached set-up", "--from"):
        added = [mine - plain for mine, plain in zip(times[name], times["plain"])]
        print(f"{name} adds {spread(added, 1000)} ms to a plain run's {spread(times['plain'], 1000)} ms")


def main() -> None:
    with scratch() as folder:
        names = [f"package-{n}" for n in range(PACKAGES)]
        for name in names:
            make_package(folder, name)
        with serving(sys.executable, "-B", TOP / "demo/registry.py", folder, folder / "registry.log") as registry:
            make_project(folder, registry, names)
            measure(folder)


if __name__ == "__main__":
    main()
