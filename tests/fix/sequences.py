"""sequences.py FIRST COUNT: plays seeded sequences of commands natively and through cordon, and compares the results.

It works in the current folder, which must be empty. Every piece of text in a file carries a mark of its own, such as
"mark7", so the test can tell where content went without knowing how cordon finds that out.
"""

import collections
import json
import os
import random
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

TOP = Path.cwd()
HIDDEN = ".env"
GIT_VARIABLES = {
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{who}_{what}": value for who in ("AUTHOR", "COMMITTER") for what, value in (("NAME", "a"), ("EMAIL", "a@example.com"))},
}
PRELUDE = """
text() { for n in 1 2 3 4 5 6; do echo "line${n}mark$1 word${n}mark$1"; done; }
place() { mkdir -p "$(dirname "$1")"; }
"""
SHOWN = ["new.txt", "src/new.c", "docs/new.md", "lib/deep/new.c", "other name.txt"]
NOT_COMING_BACK = ["x.bak", "tmp/x", "y.mine", ".env.local", "CLAUDE.md", ".github/x", "cache/x", "$TMPDIR/x", "$TMPDIR/d/y", ".git/x"]


def bash(script, folder, check=True):
    variables = {"PATH": os.environ["PATH"], "HOME": str(TOP / "home"), "TMPDIR": str(TOP / "scratch"), **GIT_VARIABLES}
    finished = subprocess.run(["bash", "-c", PRELUDE + script], cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    assert not check or finished.returncode == 0, f"{script}: {finished.stderr.decode()}"
    return finished


def picture(folder):
    """Each path's kind, permissions and content."""
    found = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(parent, name) for name in folders + files):
            mode = path.lstat().st_mode
            content = os.readlink(path).encode() if stat.S_ISLNK(mode) else b"" if stat.S_ISDIR(mode) else path.read_bytes()
            found[str(path.relative_to(folder))] = (stat.filemode(mode), content)
    return found


def marks_in(contents):
    return {mark for content in contents for mark in re.findall(rb"mark\d+", content)}


def marks_of(tree, wanted=lambda path: True):
    return marks_in(content for path, (_, content) in tree.items() if wanted(path))


def is_folder(entry):
    return entry is not None and entry[0].startswith("d")


class Sequence:
    def __init__(self, seed):
        self.chance = random.Random(seed)
        self.harmless = seed % 3 == 0
        self.marks = 0
        self.steps = []

    def text(self):
        self.marks += 1
        return f"text {self.marks}"

    def start_script(self):
        text, chance = self.text, self.chance
        lines = ["git init -q -b main; mkdir src docs lib; printf '%s\\n' '*.bak' '*.jar' tmp/ build/ > .gitignore"]
        lines += [f"{text()} > {path}" for path in ("a.txt", "b.txt", "src/one.c", "src/two.c", "docs/guide.md", "lib/util.c", "lib/x.jar")]
        lines += ["git add -Af; git commit -qm start; git checkout -qb other", f"{text()} > theirs.txt; git add -A; git commit -qm other"]
        lines += [f"git checkout -q main; {text()} >> b.txt; git commit -qam main"]
        lines += [chance.choice([
            "mkdir -p ~/.config/git; echo '*.mine' > ~/.config/git/ignore",
            "echo '*.mine' > ~/rules; git config --global core.excludesFile ~/rules",
            "echo '*.mine' >> .git/info/exclude",
        ])]
        optional = [
            "git config --global core.autocrlf true; rm a.txt; git checkout -q a.txt",
            f"{text()} >> a.txt",
            f"{text()} >> src/one.c; git add src/one.c",
            f"{text()} > notes.txt",
            f"{text()} > src/draft.c; chmod 600 src/draft.c",
            f"mkdir -m 700 private; {text()} > private/todo.txt",
            f"{text()} > own.mine",
            f"mkdir tmp; {text()} > tmp/old",
            f"{text()} > {HIDDEN}",
            "mkdir empty; rm docs/guide.md",
            "ln -s a.txt link",
        ]
        return "\n".join(lines + [line for line in optional if chance.random() < 0.6])

    def next_step(self, tree):
        pick, text = self.chance.choice, self.text
        # A harmless sequence leaves alone what git ignores.
        paths = sorted(path for path in tree if not (self.harmless and re.search(r"^(tmp|build)|\.(mine|bak|jar)$", path)))
        files = [f"'{path}'" for path in paths if tree[path][0].startswith("-") and not path.endswith(".gitignore") and not path.startswith("build")]
        folders = [f"'{path}'" for path in paths if is_folder(tree[path]) and path != "build"]
        file, other, folder = pick(files or ["none"]), pick(files or ["none"]), pick(folders or ["none"])
        shown, lost, fresh = f'"{pick(SHOWN)}"', f'"{pick(NOT_COMING_BACK)}"', f"moved{len(self.steps)}"
        everyday = [
            f"{text()} >> {file}",
            f"{text()} > {file}",
            f"sed -i 1d {file}",
            f"place {shown}; {text()} > {shown}",
            f"rm {file}",
            f"rm -r {folder}",
            f"place {shown}; mv {file} {shown}",
            f"place {shown}; cp {file} {shown}",
            f"mv {folder} {fresh}",
            f"git mv {folder} {fresh}",
            f"chmod {pick(['go-rwx', 'u+x'])} {file}",
            f"mkdir -p {fresh}/inner",
            f"mkdir -p build; cp -r src docs lib *.txt build; date > build/stamp",
            f"git stash -q{pick(['', 'u'])} && git stash pop -q",
            "git status; git diff",
        ]
        risky = [
            f"place {lost}; mv {file} {lost}",
            f"place {lost}; mv {file} {lost} && {text()} >> {lost}",
            f"place {lost}; cp {file} {lost} && rm {file}",
            f"place {lost}; cp {file} {lost} && git checkout -q -- {file}",
            f"place {lost}; cat {file} >> {lost} && rm {file}",
            f"place {lost}; {text()} > {lost}",
            f"place {shown}; mv {lost} {shown}",
            f"mkdir -p tmp; mv {folder} tmp/{fresh}",
            f"mv {folder} $TMPDIR/{fresh}",
            f"test {file} != {other} && cat {file} >> {other} && rm {file}",
            "mkdir -p cache; echo '*' > cache/.gitignore",
            "sed -i /bak/d .gitignore",
            "echo '*.md' >> .gitignore",
            f"git add -f {file}",
            "git add -A; git commit -qm work",
            f"git stash -q{pick(['', 'u', 'a'])}",
            "git stash pop -q",
            f"git checkout -qb {fresh}",
            f"git checkout -q {pick(['main', 'main', 'other'])}",
            f"git reset -q --hard {pick(['HEAD', 'HEAD~'])}",
            f"git clean -qfd{pick(['', 'x'])}",
        ]
        return pick(everyday if self.harmless or self.chance.random() < 0.35 else risky)

    def play_natively(self, folder):
        for _ in range(self.chance.randint(1, 7)):
            self.steps.append(self.next_step(picture(folder)))
            bash(self.steps[-1], folder, check=False)


def marks_in_git(folder, also=""):
    """In what any ref or stash leads to, less the build's copies."""
    objects = f"git rev-list --objects --all {also} $(git stash list --format=%H) | grep -v ' build/' | cut -c-40"
    return marks_in([bash(objects + " | git cat-file --batch", folder).stdout])


def check_same_but_for_what_is_named(start, native, result, named):
    def is_named(path):
        return any(path == name or (name.endswith("/") and (path + "/").startswith(name)) for name in named)

    for path in sorted((start.keys() | native.keys() | result.keys()) - {HIDDEN}):
        got, wanted = result.get(path), native.get(path)
        if got == wanted or (is_named(path) and got == start.get(path)):
            continue
        if "permissions" in named.get(path, named.get(path + "/", "")) and got and wanted and got[1] == wanted[1]:
            continue
        holds_named = any(name.startswith(path + "/") for name in [*named, HIDDEN])
        assert holds_named and is_folder(got or wanted) and not (got and wanted), f"{path} is {got}, and natively {wanted}"


def check_nothing_is_lost(start, native, result, committed, withheld):
    def not_built(path):
        return not path.startswith("build/")

    scratch = marks_of(picture(TOP / "scratch")) | marks_in(path.read_bytes() for path in (TOP / "native/.git").glob("x"))
    in_files = marks_of(native, not_built) | scratch
    lost = (marks_of(start) - committed) & (in_files | marks_in_git(TOP / "native")) - marks_of(result)
    assert not lost, f"the user's {lost} is lost"
    for path in start.keys() - result.keys():
        marks = marks_in([start[path][1]])
        assert not (marks - marks_of(result) and marks <= in_files), f"{path} went to a place that does not come back"
    written = marks_of(native, lambda path: not_built(path) and not path.startswith("cache/")) - marks_of(start) - committed
    assert written <= marks_of(result) | marks_in([withheld]), f"some of the agent's {written} is lost"


def play(sequence):
    for name in ("home", "scratch", "real", "native", "run"):
        shutil.rmtree(TOP / name, ignore_errors=True)
    for name in ("home", "scratch", "real"):
        (TOP / name).mkdir()
    bash(f"set -e\n{sequence.start_script()}\ncp -a . ../native; rm -f ../native/{HIDDEN}", TOP / "real")
    # Git would otherwise take each copied file for one that may have changed.
    for name in ("real", "native"):
        bash("git status", TOP / name)
    start, committed = picture(TOP / "real"), marks_in_git(TOP / "real", "--indexed-objects")
    sequence.play_natively(TOP / "native")
    native = picture(TOP / "native")

    (TOP / "script").write_text(PRELUDE + "\n".join(sequence.steps) + "\ntrue")
    run = bash('cordon run --mode fix --out ../run -- bash -c "$(cat ../script)"', TOP / "real", check=False)
    sequence.said = run.stderr.decode()
    result = picture(TOP / "real")
    outcome = json.loads((TOP / "run/run.json").read_text())["outcome"]
    if outcome == "held" and not sequence.harmless:
        assert run.returncode == 125 and result == start, "a held patch changed the tree"
        return "held"
    assert outcome == "ok" and run.returncode == 0, f"the outcome is {outcome}"

    records = map(json.loads, (TOP / "run/audit.jsonl").read_text().splitlines())
    named = {record["path"]: record["reason"] for record in records if record["event"] == "change" and record["fate"] != "accepted"}
    assert result.get(HIDDEN) == start.get(HIDDEN), "the hidden file changed"
    check_same_but_for_what_is_named(start, native, result, named)
    check_nothing_is_lost(start, native, result, committed, (TOP / "run/withheld.patch").read_bytes())
    spared = [path for path, reason in named.items() if reason.startswith("not ")]
    # Where git changes its line ends, the jar does not only move, and nothing new may arrive where git would not show it.
    assert not (sequence.harmless and set(spared) - {"lib/x.jar"}), f"harmless changes to {spared} were left out"
    if result != start:
        bash("cordon undo", TOP / "real")
        assert picture(TOP / "real") == start, "undo did not give back the starting tree"
    return "harmless" if sequence.harmless else "spared" if spared else "applied"


def main():
    first, count = map(int, sys.argv[1:])
    endings = collections.Counter()
    for seed in range(first, first + count):
        sequence = Sequence(seed)
        try:
            endings[play(sequence)] += 1
        except AssertionError as error:
            endings["failed"] += 1
            print(f"seed {seed}: {error}", *sequence.steps, getattr(sequence, "said", ""), sep="\n  ", file=sys.stderr, flush=True)
    print(json.dumps(endings))
    sys.exit(1 if endings["failed"] else 0)


main()
