"""The search for secrets: beside `git status` in a clean checkout, and beside ripgrep over ignored build files."""

import argparse
import shutil
from pathlib import Path

from fix import Repository
from measure import compare, in_turn, scratch, seconds

SECRETS = {
    "GH_TOKEN": "ghs_madeUp4f7e2a9c1b8d6e305f7a2c9e1b4d8",
    "ANTHROPIC_API_KEY": "sk-ant-made-up-8c1f0e7d5b3a49261c0d",
    "NPM_TOKEN": "npm_madeUp0d1c62943a5b7d0e1f8c",
}
# Text of 0.2 to 8 kB a file, cut from Python's own library.
MAKE_BUILD = """import os, random, sys, typing
text = open(typing.__file__, 'rb').read()
random.seed(1)
for n in range(int(sys.argv[1])):
    os.makedirs(f'build/{n // 5000}/{n // 50 % 100}', exist_ok=True)
    start = random.randrange(len(text) - 8000)
    open(f'build/{n // 5000}/{n // 50 % 100}/part-{n}.js', 'wb').write(text[start:start + random.randrange(200, 8000)])
open('.git/info/exclude', 'w').write('build')"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cordon", type=Path)
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    for tracked, ignored in ((100_000, 0), (100, 200_000)):
        with scratch() as folder:
            repository = Repository(folder, arguments.cordon, files=tracked, changed=100)
            seconds([*repository.owner, "python3", "-c", MAKE_BUILD, ignored], folder)
            (folder / "found").write_text(SECRETS["GH_TOKEN"])  # ripgrep fails if it finds nothing
            seconds(["sync", "-f", "."], folder)

            def review(first: bool) -> float:
                if first:
                    shutil.rmtree(folder / "home/.local/state/cordon/searched", ignore_errors=True)
                return seconds([*repository.owner, folder / "cordon", "run", "--", "true"], folder, SECRETS)

            patterns = [word for value in SECRETS.values() for word in ("-e", value)]
            peer = ["rg", "-uuu", "-F", *patterns, "build", "../found"] if ignored else ["git", "status"]
            rivals = {
                "first": lambda: review(True),
                "repeated": lambda: review(False),
                "peer": lambda: seconds([*repository.owner, *peer], folder),
            }
            times = in_turn(rivals, arguments.rounds)
            files = f"{ignored:,} ignored files" if ignored else f"{tracked:,} clean files"
            for run in ("first", "repeated"):
                compare(f"a whole {run} run, {files}", times[run], " ".join(peer[:2]), times["peer"], "ms", 1000)


if __name__ == "__main__":
    main()
