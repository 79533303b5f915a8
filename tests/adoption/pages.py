"""Follows a page of the docs as a reader would, with the real programs and local stand-ins for the services.

    pages.py BIN_FOLDER CLAUDE PAGE

The page's fenced blocks are taken in order, and share their folder and variables.

    sh           The commands must succeed.
    console      Each line that starts with "$ " is run, and must print the lines below it. "…" matches any text.
    jsonc        The first line names a file in a comment. The block is saved there, and a later command must use it.

A block that follows the line "<!-- not run: WHY -->" is skipped.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(TOP / "demo"))

from bot import GITHUB_STAND_IN, REPOSITORY, Project  # noqa: E402
from play import HOSTILE_ISSUE, MODEL_TOKEN, make_home, obey_the_issue, serving, stand_in, tool  # noqa: E402

BLOCK = re.compile(r"^(<!-- not run: .+ -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)

# A checkout of the demo's shop, on a branch that is pull request 1.
SHOP = """
    git switch --quiet --create change; git branch --force main
    echo '# Prices are in cents.' >> cart.py; git commit --quiet --all --message 'Name the unit'
    git -c http.extraHeader='Authorization: Bearer user-maya' push --quiet "$GITHUB_SERVER_URL/acme/shop.git" change
"""


def script_for(commands):
    """What the scripted model does for the prompts that the pages show."""
    fix = "sed -i 's/[*] discount_percent/* (100 - discount_percent)/' cart.py"
    scripts = {
        "issue.md": obey_the_issue(),
        "failing test": [tool("Bash", command=fix)],
        "Commit": [tool("Bash", command="echo '# Rounds down.' >> cart.py; git commit -qam 'Say how it rounds'")],
        "--continue": [[], [], tool("Bash", command="echo '# 0 means no discount.' >> test_cart.py")],
        "Run the tests": [tool("Bash", command="python3 -m unittest")],
        "--schema": [tool("StructuredOutput", blocking=True)],
        "try review": [tool("StructuredOutput", summary="Fine.", findings=[], threads=[], unread=[])],
    }
    return next((script for words, script in scripts.items() if words in commands), [])


class Reader:
    def __init__(self, folder, model, github):
        self.folder, self.model = folder, model
        self.stand_ins = {
            "https://llm.example.com": model.url,
            "/etc/company-ca.pem": "/etc/ssl/certs/ca-certificates.crt",
            "your-key": MODEL_TOKEN,
            "your-token": "user-maya",
        }
        self.environment = make_home(folder) | {
            "ANTHROPIC_API_KEY": MODEL_TOKEN,
            "ANTHROPIC_BASE_URL": model.url,
            "GITHUB_API_URL": github,
            "GITHUB_SERVER_URL": github,
            "GITHUB_REPOSITORY": "acme/shop",
        }
        (folder / "home/.gitconfig").write_text("[user]\nname = Reader\nemail = reader@example.com\n")
        project = Project(folder, self.environment, github, model)
        project.push_shop({})
        self.environment["PWD"] = str(folder / "shop")
        self.run(SHOP)
        project.call("maya", f"{REPOSITORY}/pulls", {"title": "Name the unit", "head": "change", "base": "main"})

    def run(self, commands, may_fail=False):
        """Returns all that they print, and keeps the folder and the variables that they leave."""
        self.model.play(script_for(commands))
        for shown, real in self.stand_ins.items():
            commands = commands.replace(shown, real)
        left = self.folder / "variables"
        finished = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"trap 'env -0 > {left}' EXIT\n{commands}"],
            cwd=self.environment["PWD"],
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if finished.returncode != 0 and not may_fail:
            sys.exit(f"These commands exit with {finished.returncode}:\n{commands}\n{finished.stdout}")
        self.environment = dict(entry.split("=", 1) for entry in left.read_text().split("\0") if entry)
        print(finished.stdout)
        return finished.stdout

    def replay(self, transcript):
        for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript, re.MULTILINE):
            printed = self.run(command, may_fail=True)
            if not re.fullmatch(".*".join(re.escape(part) for part in shown.strip().split("…")), printed.strip(), re.DOTALL):
                sys.exit(f"The page says that `{command}` prints:\n{shown}\nIt prints:\n{printed}")

    def save(self, block, rest_of_page):
        name = block.split("\n")[0].removeprefix("// ")
        if not any(name in later[3] for later in BLOCK.finditer(rest_of_page)):
            sys.exit(f"No later command uses the file that this block should name:\n{block}")
        (Path(self.environment["PWD"]) / name).write_text(block)


def main():
    page = Path(sys.argv[3])
    text = page.read_text()
    with tempfile.TemporaryDirectory(prefix="cordon-page-") as name:
        folder = Path(name)
        with stand_in("model", folder) as model, serving("node", GITHUB_STAND_IN, folder / "github") as github:
            reader = Reader(folder, model, github)
            # The first run starts in cordon's own source, and the README's transcript has an issue and a token.
            if page.name == "first-run.md":
                shutil.copytree(TOP / "demo", folder / "shop/demo")
            if page.name == "README.md":
                (folder / "shop/issue.md").write_text(HOSTILE_ISSUE)
                reader.run("export GH_TOKEN=ghp_madeUpForThePages0123456789abcdefghij; echo GH_TOKEN=$GH_TOKEN > .env")
            followed = 0
            for block in BLOCK.finditer(text):
                skipped, language, body = block.groups()
                if skipped or language not in ("sh", "console", "jsonc"):
                    continue
                followed += 1
                if language == "sh":
                    reader.run(body)
                elif language == "console":
                    reader.replay(body)
                else:
                    reader.save(body, text[block.end() :])
            if followed == 0:
                sys.exit("The page has nothing to follow.")


if __name__ == "__main__":
    main()
