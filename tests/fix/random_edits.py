"""random_edits.py SEED COUNT: random file operations in the current folder. The same tree and seed give the same ones."""

import os
import random
import shutil
import sys

NAMES = [b"a", b"b", b"c", b"A", b"with space", b"tab\t", b"new\nline", b"\xff\xfe", "é".encode(), b'"', b"\\", b"-x", b":!x"]
chance = random.Random(int(sys.argv[1]))


def content():
    size = chance.choice([0, 1, 30, 3000])
    if chance.random() < 0.3:
        return chance.randbytes(size)
    return b"".join(chance.choices([b"word ", b"\n", b"\r\n", b"\r", b"--- a\n", b"\\ x\n", b"\t"], k=size))


def tree(folder=b"."):
    for name in sorted(os.listdir(folder)):
        path = os.path.join(folder, name)
        yield path
        if is_folder(path):
            yield from tree(path)


def is_folder(path):
    return os.path.isdir(path) and not os.path.islink(path)


def clear(path):
    if is_folder(path):
        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def write(path, data, mode="wb"):
    with open(path, mode) as file:
        file.write(data)


def step():
    paths = list(tree())
    files = [path for path in paths if os.path.isfile(path) and not os.path.islink(path)]
    place = os.path.join(chance.choice([b".", *filter(is_folder, paths)]), chance.choice(NAMES))
    action = chance.choice("write write write folder folder link append poke truncate mode touch move move delete".split())
    if action in ("write", "folder", "link") or not files:
        clear(place)
        if action == "folder":
            os.mkdir(place)
            write(os.path.join(place, chance.choice(NAMES)), content())
        elif action == "link":
            os.symlink(chance.choice([b"target", b"other/target", b"tar\nget"]), place)
        else:
            write(place, content())
        return
    file, path = chance.choice(files), chance.choice(paths)
    if action == "append":
        write(file, content(), "ab")
    elif action == "poke":
        # The same size and the same time: only the bytes tell.
        before = os.stat(file)
        write(file, b"!", "r+b")
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    elif action == "truncate":
        os.truncate(file, chance.randrange(50))
    elif action == "mode":
        os.chmod(file, chance.choice([0o644, 0o755]))
    elif action == "touch":
        os.utime(file)
    elif action == "delete":
        clear(path)
    elif not (place + b"/").startswith(path + b"/") and not path.startswith(place + b"/"):
        clear(place)
        shutil.move(os.fsdecode(path), os.fsdecode(place))


for _ in range(int(sys.argv[2])):
    step()
