"""Draws docs/bot.png from the comments that the bot really posts as its loop carries a fix to a person.

    scripts/offline python3 -B demo/bot_picture.py build/bin build/tools/node_modules/.bin/claude docs/bot.png

The story is played as in bot.py. cmark-gfm renders the comments and Chromium takes the picture.
"""

import ctypes
import ctypes.util
import html
import subprocess
import sys
import tempfile
from pathlib import Path

from bot import GITHUB_STAND_IN, REPOSITORY, Project
from play import Json, make_home, serving, stand_in, tool

STYLE = """
body { margin: 0; padding: 16px; display: flex; gap: 16px; font: 14px/1.5 sans-serif; color: #1f2328; background: #fff }
section { flex: 1; min-width: 0 } section > b { display: block; margin-bottom: 8px; font-size: 16px }
article { border: 1px solid #d1d9e0; border-radius: 6px; margin-bottom: 12px } article > div { padding: 0 14px }
header { padding: 6px 14px; background: #f6f8fa; border-bottom: 1px solid #d1d9e0; color: #59636e }
h2 { font-size: 18px; margin: 10px 0 } h3 { font-size: 15px; margin: 10px 0 4px } p { margin: 8px 0 } a { color: #0969da }
code { font: 12px monospace; background: #eff1f3; border-radius: 4px; padding: 1px 4px; overflow-wrap: anywhere }
pre { background: #dafbe1; border-radius: 6px; padding: 8px; white-space: pre-wrap } pre code { background: none; padding: 0 }
pre::before { content: "Suggested change"; display: block; font: 12px sans-serif; color: #59636e; margin-bottom: 4px }
sub { vertical-align: baseline; color: #59636e; font-size: 11px }
mark { background: #ddf4ff; color: #0969da; border-radius: 12px; padding: 2px 8px; font-size: 12px; white-space: nowrap }
"""


def card(heading: str, markdown: str) -> str:
    keep_html = 1 << 17
    render = ctypes.CDLL(ctypes.util.find_library("cmark-gfm")).cmark_markdown_to_html
    render.restype = ctypes.c_char_p
    text = markdown.encode()
    body = render(text, ctypes.c_size_t(len(text)), keep_html).decode()
    return f"<article><header>{html.escape(heading)}</header><div>{body}</div></article>"


def play_review(project: Project, findings: list[Json], threads: list[Json]) -> None:
    summary = "It takes the discount off the price, where the old code charged only the discount."
    found = tool("StructuredOutput", summary=summary, findings=findings, threads=threads, unread=[])
    verdicts = [{"claim": claim, "reason": "See line 6.", "holds": claim == 1} for claim in (1, 2)]
    project.model.play([{"when": "try to disprove", "turns": [tool("StructuredOutput", verdicts=verdicts)]}, {"when": "", "turns": [found]}])
    project.handle_next()


def play_story(project: Project) -> dict[str, str]:
    project.push_shop({"loop": True, "check": "python3 -m unittest"})
    project.call("olly", f"{REPOSITORY}/issues", {"title": "10% off 1000 gives 100", "body": "It should give 900."})
    summary = "`total` multiplied by the discount, and not by what is left after it."
    answer: Json = {"title": "Take the discount off", "summary": summary, "testing": "`python3 -m unittest` passes.", "replies": []}
    edit = "sed -i 's/[*] discount_percent/* (100 - discount_percent)/' cart.py"
    project.model.play([tool("Bash", command=edit), tool("StructuredOutput", **answer)])
    project.ask("maya", 1, "@cordon please fix this")
    fixed = card("cordon[bot] opened #2, Take the discount off", project.call("maya", f"{REPOSITORY}/pulls/2")["body"])

    line = "    return sum(prices) * max(0, 100 - discount_percent) // 100"
    real = {"severity": "major", "path": "cart.py", "line": 6, "title": "A discount over 100 pays the customer", "suggestion": line}
    real["detail"] = "With `discount_percent=150` the total is negative."
    play_review(project, [real, {**real, "title": "An empty cart divides by zero"}], [])
    thread = project.call("maya", f"{REPOSITORY}/pulls/2/comments")[0]
    reviewed = card("cordon[bot] reviewed", project.call("maya", f"{REPOSITORY}/pulls/2/reviews")[0]["body"])
    reviewed += card(f"{thread['path']}, line {thread['line']}", thread["body"])

    answer |= {"summary": "The total no longer goes below zero.", "replies": [{"id": thread["id"], "outcome": "fixed", "text": "It stops at 0."}]}
    project.model.play([tool("Bash", command="sed -i 's/(100 -/max(0, 100 -/' cart.py"), tool("StructuredOutput", **answer)])
    project.handle_next()
    play_review(project, [], [{"id": thread["id"], "verdict": "resolved", "reason": "Line 6 now gives 0 for a discount of 150."}])
    labels = " ".join(f"<mark>{label['name']}</mark>" for label in project.call("maya", f"{REPOSITORY}/pulls/2")["labels"])
    handed = "".join(card(f"{thread['path']}, a reply", one["body"]) for one in project.call("maya", f"{REPOSITORY}/pulls/2/comments")[1:])
    handed += card("cordon[bot] commented", project.call("maya", f"{REPOSITORY}/issues/2/comments")[-1]["body"]) + labels
    return {"A verified fix": fixed, "A review": reviewed, "A hand-off": handed}


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="cordon-demo-") as name:
        folder = Path(name)
        with stand_in("model", folder) as model, serving("node", GITHUB_STAND_IN, folder / "github") as url:
            user = make_home(folder) | {"CORDON_BOT_LOGIN": "cordon[bot]"}
            columns = play_story(Project(folder, user, url, model, write_token="app"))
        page = folder / "page.html"
        sections = "".join(f"<section><b>{title}</b>{cards}</section>" for title, cards in columns.items())
        page.write_text(f"<!doctype html><meta charset=utf-8><style>{STYLE}</style>{sections}")
        options = ["--headless", "--no-sandbox", "--hide-scrollbars", "--window-size=1320,490", f"--user-data-dir={folder}/browser"]
        subprocess.run(["chromium", *options, f"--screenshot={sys.argv[3]}", page], check=True, capture_output=True)


if __name__ == "__main__":
    main()
