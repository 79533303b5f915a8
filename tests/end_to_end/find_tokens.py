"""find_tokens.py FOLDER TOKEN_REVERSED...: prints each place where a token can be read, plain or in base64.

It searches the files below FOLDER, less /usr, and all that /proc shows of this process and its descendants (in the
sandbox, where FOLDER is /, of every process). With a number for FOLDER, it searches only that process's memory.
"""

import base64
import os
import re
import sys


def forms(token):
    yield token
    for shift in range(3):
        yield base64.b64encode(b"." * shift + token)[4:-4]


def read(path):
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
            return file.read(1 << 24) or b""
    except OSError:
        return b""


def memory(pid):
    for start, end in re.findall(rb"^(\w+)-(\w+) rw", read(f"/proc/{pid}/maps"), re.M):
        size = int(end, 16) - int(start, 16)
        try:
            with open(f"/proc/{pid}/mem", "rb") as file:
                if size < 1 << 28:  # sanitizers reserve terabytes
                    yield f"/proc/{pid}/mem", os.pread(file.fileno(), size, int(start, 16))
        except OSError:
            pass


def places(top):
    if top.isdigit():
        yield from memory(top)
        return
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if os.path.join(folder, name) not in ("/usr", "/proc", "/dev")]
        for path in (os.path.join(folder, name) for name in names):
            if os.path.isfile(path) and not os.path.islink(path):
                yield path, read(path)
    for pid in filter(str.isdigit, os.listdir("/proc")) if top == "/" else [str(os.getpid())]:
        for name in ["environ", "cmdline", "mountinfo"] + [f"fd/{fd}" for fd in range(3, 64)]:
            yield f"/proc/{pid}/{name}", read(f"/proc/{pid}/{name}")
        if int(pid) != os.getpid():
            yield from memory(pid)


needles = [form for word in sys.argv[2:] for form in forms(word[::-1].encode())]
for place in sorted({place for place, data in places(sys.argv[1]) if any(needle in data for needle in needles)}):
    print(place)
print("searched")
