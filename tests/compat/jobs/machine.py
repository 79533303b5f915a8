"""A made-up developer's machine: namespaces with only loopback, a user with an empty home, and the real tools."""

import ctypes
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
MADE_UP_UID = 54321
INSTALLED = Path(__file__).resolve().parents[3] / "build/tools/compat"
SYSTEM_SETTINGS = ["/etc/gitconfig", "/etc/npmrc", "/usr/etc/npmrc", "/usr/local/etc/npmrc", "/etc/pip.conf"]
GIT_SETTINGS = "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\n"


def enter_namespaces() -> None:
    rootless = ["--user", "--map-current-user", "--keep-caps"] if os.geteuid() != 0 else []
    unshare = ["unshare", *rootless, "--pid", "--kill-child", "--mount-proc", "--net", "--ipc"]
    # Node may be installed for one user only.
    path = f"{SYSTEM_PATH}:{Path(shutil.which('node') or '/usr/bin/node').parent}"
    os.execvpe("unshare", [*unshare, sys.executable, *sys.argv], {"PATH": path})


def find_tools() -> dict[str, Path]:
    """The folders of the tools that are not the system's."""
    tools = {
        "node": Path(shutil.which("node") or "/usr/bin/node").resolve().parents[1],
        "rust": (INSTALLED / "rust").resolve(),
        "uv": (INSTALLED / "uv/bin/uv").resolve().parent,
        "managers": INSTALLED / "managers",
        "libraries": INSTALLED / "libraries",
    }
    return {name: path for name, path in tools.items() if os.path.isdir(path) and str(path) not in ("/usr", "/usr/local")}


def mount(*arguments: object) -> None:
    subprocess.run(["mount", "-n", *map(str, arguments)], check=True)


def with_entry(path: str, entry: str) -> str:
    """The text of a file of users or groups, in which the entry replaces any with its name or number."""
    name, _, number = entry.split(":")[:3]
    others = [line for line in Path(path).read_text().splitlines() if not re.match(f"{name}:|[^:]*:[^:]*:{number}:", line)]
    return "\n".join([entry, *others, ""])


class Machine:
    def __init__(self, top: Path, rootless: bool) -> None:
        self.top = top
        self.home, self.tools = top / "home/dev", top / "tools"
        self.checkout = self.home / "src/app"
        self.uid, self.gid = (MADE_UP_UID, MADE_UP_UID) if rootless and os.geteuid() == 0 else (os.geteuid(), os.getegid())
        self.user = "root" if self.uid == 0 else "dev"

    def furnish(self) -> None:
        """Mounts everything, and then gives up the right to."""
        # A further namespace, so that whoever removes `top` afterwards does not meet the tools in it.
        libc, clone_newns = ctypes.CDLL(None, use_errno=True), 0x20000
        if libc.unshare(clone_newns) != 0:
            raise OSError(ctypes.get_errno(), "cannot make a mount namespace")
        # An ordinary user may not be able to reach them where they are, and no job may change them.
        for name, path in find_tools().items():
            (self.tools / name).mkdir(parents=True)
            mount("--bind", "-o", "ro", path, self.tools / name)
        # The last stands for a container's volume.
        for folder in (*map(Path, ("/tmp", "/dev/shm", "/run", "/opt")), self.home.parent, self.tools / "volume/bin"):
            folder.mkdir(parents=True, exist_ok=True)
            mount("-t", "tmpfs", "none", folder)
        # cordon takes no programs from a sticky folder such as /tmp.
        (self.tools / "volume/bin").chmod(0o777)
        # PostgreSQL's package makes this at boot.
        subprocess.run(["install", "-d", "-m", "1777", "/run/postgresql"], check=True)
        for name, text in self.system_files().items():
            self.cover(Path(name).resolve(), text)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
        Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")

        pr_cap_ambient, clear_all = 47, 4
        libc.prctl(pr_cap_ambient, clear_all, 0, 0, 0)
        if self.uid != os.geteuid():
            os.chown(self.top, self.uid, self.gid)
            os.setgroups([])
            os.setgid(self.gid)
            os.setuid(self.uid)

    def system_files(self) -> dict[str, str]:
        # Some tools, such as Java, take the home from here and not from HOME.
        return {
            "/etc/passwd": with_entry("/etc/passwd", f"{self.user}:x:{self.uid}:{self.gid}::{self.home}:/bin/bash"),
            "/etc/group": with_entry("/etc/group", f"{self.user}:x:{self.gid}:"),
            # The last name stands for systemd-resolved, which answers all of *.localhost.
            "/etc/hosts": f"127.0.0.1 localhost {os.uname().nodename} shop.localhost\n::1 localhost\n",
            "/etc/resolv.conf": "nameserver 127.0.0.1\n",
            **dict.fromkeys(SYSTEM_SETTINGS, ""),
        }

    def cover(self, path: Path, text: str) -> None:
        if path.is_relative_to("/run"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
        elif path.exists():
            stand_in = self.top / str(path).replace("/", "-")
            stand_in.write_text(text)
            mount("--bind", stand_in, path)

    def reset(self) -> None:
        """Gives the next run a new home, with an empty folder for the checkout."""
        remove(self.home, *(path for folder in ("/tmp", "/opt") for path in Path(folder).iterdir()))
        self.checkout.mkdir(parents=True)
        (self.home / ".gitconfig").write_text(GIT_SETTINGS)

    def environment(self) -> dict[str, str]:
        folders = [self.tools / name for name in ("node/bin", "rust/bin", "uv", "managers/node_modules/.bin")]
        return {
            "PATH": ":".join([*(str(folder) for folder in folders if folder.is_dir()), SYSTEM_PATH]),
            "HOME": str(self.home),
            "USER": self.user,
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
        }


def remove(*paths: Path) -> None:
    """Also what a tool has made read-only, as Go does its cache."""
    script = 'rm -rf "$@" 2>/dev/null || { chmod -R u+rwX "$@"; rm -rf "$@"; }'
    subprocess.run(["sh", "-c", script, "sh", *paths], check=True)
