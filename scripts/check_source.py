#!/usr/bin/env python3
"""check_source.py [TOP]: checks the rules about the source that no compiler or linter knows."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Beside the order of the folders, these may not include what the prefixes on the right name.
FORBIDDEN_INCLUDES = {
    "sandbox/linux/": ("proxy/", "workspace/", "model/", "audit/", "sandbox/plan/", "sandbox/init/"),
    "sandbox/plan/": ("sandbox/init/",),
    "workspace/": ("proxy/", "model/"),
    "model/": ("sys/socket.h", "boost/asio", "boost/beast", "openssl/ssl.h"),
    # The bot starts cordon as any user would.
    "bot/": ("proxy/", "sandbox/", "supervisor/", "agents/", "cli/"),
}
ONLY_USERS = {"boost/json": "model/json_walk.cpp", "boost/beast": "proxy/http/wire.cpp"}

COMMENT_OR_LITERAL = re.compile(r"""R"(\w*)\(.*?\)\1"|//[^\n]*|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])'""", re.DOTALL)


def folders_in_order(top: Path) -> list[str]:
    found = re.search(r"foreach\(folder ([^)]*)\)", (top / "CMakeLists.txt").read_text())
    if found is None:
        raise SystemExit("CMakeLists.txt has no list of folders")
    return found[1].split()


def wrong_includes(name: str, text: str, later: list[str]) -> Iterator[tuple[int, str]]:
    forbidden = tuple(f"{folder}/" for folder in [*later, "tests"])
    forbidden += tuple(prefix for user, prefixes in FORBIDDEN_INCLUDES.items() if name.startswith(user) for prefix in prefixes)
    forbidden += tuple(library for library, user in ONLY_USERS.items() if name != user)
    for include in re.finditer(r'^#include ["<](.*)[">]', text, re.MULTILINE):
        if include[1].startswith(forbidden) or ".." in include[1]:
            yield include.start(), f"may not include {include[1]}; see docs/architecture.md"


def wrong_links(text: str, later: list[str]) -> Iterator[tuple[int, str]]:
    for link in re.finditer(r"\bcordon_(\w+)", text):
        if link[1] in later:
            yield link.start(), f"may not link {link[0]}; see docs/architecture.md"


def risky_awaits(text: str) -> Iterator[tuple[int, str]]:
    """g++ 12 destroys an aggregate or a capturing lambda twice if it is written in a statement that awaits."""
    code = COMMENT_OR_LITERAL.sub(lambda skipped: " " * len(skipped[0]), text)
    for keyword in re.finditer(r"\bco_await\b", code):
        depth = 0
        for letter in code[keyword.end() :]:
            depth += (letter == "(") - (letter == ")")
            if letter == "{":
                yield keyword.start(), "g++ 12 miscompiles braces inside a co_await expression; name the value first"
            if letter in "{;" or depth < 0:
                break


def broken_links(top: Path) -> Iterator[str]:
    for page in [*top.glob("*.md"), *top.glob("docs/**/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.is_file() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                yield f"{page.relative_to(top)}: the link to {path}#{anchor} leads nowhere"


def problems(top: Path) -> Iterator[str]:
    yield from broken_links(top)
    folders = folders_in_order(top)
    for place, folder in enumerate([*folders, "tests"]):
        later = folders[place + 1 :]
        for path in sorted((top / folder).rglob("*")):
            name = str(path.relative_to(top))
            if path.suffix not in (".cpp", ".hpp") and path.name != "CMakeLists.txt":
                continue
            text = path.read_text()
            found = [*risky_awaits(text)]
            if folder != "tests":
                found += [*wrong_links(text, later)] if path.suffix == ".txt" else [*wrong_includes(name, text, later)]
            for offset, problem in found:
                yield f"{name}:{text.count(chr(10), 0, offset) + 1}: {problem}"


if __name__ == "__main__":
    report = "\n".join(problems(Path(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parent.parent)))
    sys.exit(report or 0)
