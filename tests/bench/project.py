"""project.py CORDON REPOSITORY COMMAND [HOME]: a job of your own, in fix mode and with no sandbox.

Each round runs the shell command in a fresh clone, with a fresh copy of HOME. There is no network, so HOME must hold
whatever the command installs, such as npm's cache.
"""

import shutil
import sys
from pathlib import Path

from measure import compare, in_turn, scratch, seconds

ROUNDS = 5


def once(starter: list[object]) -> float:
    with scratch() as folder:
        seconds(["git", "clone", "-q", Path(sys.argv[2]).resolve(), "."], folder)
        for home in sys.argv[4:]:
            shutil.copytree(home, folder / "home", dirs_exist_ok=True)
        seconds(["sync"], folder)
        return seconds([*starter, "bash", "-ec", sys.argv[3]], folder)


if __name__ == "__main__":
    cordon = [Path(sys.argv[1]).resolve(), "run", "--mode", "fix", "--"]
    times = in_turn({"cordon": lambda: once(cordon), "bare": lambda: once([])}, ROUNDS)
    compare(sys.argv[3], times["cordon"], "no sandbox", times["bare"], "s")
