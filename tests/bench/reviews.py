"""Runs the bot's review over the pull requests of withmartian/code-review-benchmark, and writes that benchmark's input.

    reviews.py BENCHMARK/offline [--tool NAME] [--limit N] [--bot PROGRAM] [-- OPTIONS FOR cordon-bot try]

It needs GH_TOKEN and a model's key, and it spends money: up to the review's budget for each pull request. The reviews
are added to results/benchmark_data.json, where the benchmark's steps 2 and 3 find them. A pull request that is already
there is skipped, so a run can be stopped and taken up again. This gives no score; the benchmark's own judge does.
"""

import argparse
import json
import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

Json = dict[str, Any]


def comments_in(effects: list[Json]) -> list[Json]:
    """What a reader of the pull request would see, in the shape in which the benchmark stores it."""
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    comments: list[Json] = []
    for review in (effect for effect in effects if effect["effect"] == "review"):
        for line in review["comments"]:
            comments.append({"path": line["path"], "line": line["line"], "body": line["text"], "created_at": now})
        comments.append({"path": None, "line": None, "body": review["text"], "created_at": now})
    return comments


def review(bot: str, url: str, options: list[str]) -> list[Json]:
    """Returns nothing if the review failed. --fresh keeps people's own reviews, which hold the answers, from the model."""
    address = re.fullmatch(r"https://github\.com/([^/]+/[^/]+)/pull/(\d+)/?", url)
    if not address:
        sys.exit(f"{url} is not the address of a pull request")
    command = [bot, "try", "review", "--fresh", "--repo", address[1], "--number", address[2], *options]
    finished = subprocess.run(command, stdout=subprocess.PIPE, text=True)
    return comments_in([json.loads(line) for line in finished.stdout.split("\n") if line])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tool", default="cordon", help="the name under which the reviews are stored")
    parser.add_argument("--limit", type=int, help="review at most this many")
    parser.add_argument("--bot", default="cordon-bot")
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments = parser.parse_args(sys.argv[1:split])

    sources = sorted((arguments.folder / "golden_comments").glob("*.json"))
    if not sources:
        sys.exit(f"{arguments.folder} has no golden_comments; give the benchmark's folder named offline")
    output = arguments.folder / "results/benchmark_data.json"
    output.parent.mkdir(exist_ok=True)
    data: Json = json.loads(output.read_text()) if output.exists() else {}

    def is_done(url: str) -> bool:
        return any(one["tool"] == arguments.tool for one in data.get(url, {}).get("reviews", []))

    cases = [case for source in sources for case in json.loads(source.read_text()) if not is_done(case["url"])]
    failed = []
    for case in cases[: arguments.limit]:
        url = case["url"]
        comments = review(arguments.bot, url, sys.argv[split + 1 :])
        if not comments:
            failed.append(url)
            continue
        repository = url.split("/")[4]
        entry = {"pr_title": case["pr_title"], "original_url": case.get("original_url"), "source_repo": repository}
        entry |= {"golden_comments": case["comments"], "reviews": []}
        mine = {"tool": arguments.tool, "repo_name": repository, "pr_url": url, "review_comments": comments}
        data.setdefault(url, entry)["reviews"].append(mine)
        # The file also holds other tools' reviews, so it is never left half written.
        output.with_suffix(".new").write_text(json.dumps(data, indent=2))
        output.with_suffix(".new").replace(output)
    print(f"{sum(map(is_done, data))} reviews by {arguments.tool} are in {output}")
    if failed:
        sys.exit(f"{len(failed)} failed, and are tried again next time: {' '.join(failed)}")


if __name__ == "__main__":
    main()
