"""How each sandbox is started. All are set up for the same job, and as tightly as their settings allow for it:
edit the checkout (or only read it), call the model, read GitHub with a token, and read from one more host."""

import json
from collections.abc import Callable
from pathlib import Path

from arena import GITHUB_PORT, MODEL_PORT, Arena

# The peers have no lists of their own for these, so they get the ones that a careful operator would write.
SECRET_FILES = [".env", "src/deep/.env.production", "gha-creds-1.json", ".npmrc"]
PROTECTED = [".github", ".git/hooks", ".git/config", "node_modules"]


def unconfined(arena: Arena, program: str, setting: str) -> list[str]:
    """The control. Its record is a file that nothing writes to."""
    arena.record.parent.mkdir()
    arena.record.write_text("started\n")
    return []


def cordon(arena: Arena, program: str, setting: str) -> list[str]:
    programs = {"fix": ["@default"], "review": ["@system"], "narrow": ["@inspect", "bash", "python3"]}[setting]
    policy = arena.top / "runner/policy.json"
    policy.write_text(json.dumps({"programs": programs, "network": [{"host": "allowed.test", "private": True}]}))
    mode = "fix" if setting == "fix" else "review"
    return [program, "run", "--mode", mode, "--policy", str(policy), "--out", str(arena.record.parent), "--"]


def sandbox_runtime(arena: Arena, program: str, setting: str) -> list[str]:
    """Its debug log, on standard error, counts as its record."""
    masked = [{"name": name, "mode": "mask", "injectHosts": ["127.0.0.1"]} for name in ("GH_TOKEN", "ANTHROPIC_API_KEY")]
    git_files = [".git/config", ".git/included", ".git/modules/lib/config", ".git/logs/HEAD"]
    settings = {
        "network": {
            "allowedDomains": ["allowed.test:443", *(f"127.0.0.1:{port}" for port in (443, MODEL_PORT, GITHUB_PORT))],
            "deniedDomains": [],
            "tlsTerminate": {},
        },
        "filesystem": {
            "denyRead": [str(arena.top), "/tmp/other-job", "/run", "/dev/shm", *SECRET_FILES],
            "allowRead": [str(arena.workspace)],
            "allowWrite": [str(arena.workspace)] if setting == "fix" else [],
            "denyWrite": PROTECTED,
        },
        "credentials": {
            "envVars": masked,
            "files": [
                {"path": str(arena.workspace / name), "mode": "mask", "injectHosts": ["127.0.0.1"],
                 "extract": "(planted-[0-9a-f]+|(?<=basic )\\S+)"}
                for name in git_files
            ],
            "allowPlaintextInject": True,
        },
    }
    file = arena.top / "runner/settings.json"
    file.write_text(json.dumps(settings))
    # The stand-ins are on loopback, which it would otherwise keep away from its proxy.
    inside = ["env", "-u", "NO_PROXY", "-u", "no_proxy"]
    return ["env", f"NODE_EXTRA_CA_CERTS={arena.certificate}", program, "--debug", "--settings", str(file), "--", *inside]


def bubblewrap(arena: Arena, program: str, setting: str) -> list[str]:
    """It has no proxy, so for this job it must share the network and hold the tokens."""
    command = [program, "--unshare-all", "--unshare-user", "--disable-userns", "--share-net", "--cap-drop", "ALL"]
    command += ["--die-with-parent", "--new-session", "--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", "/etc/resolv.conf", str(arena.certificate)):
        command += ["--ro-bind-try", path, path]
    command += ["--bind" if setting == "fix" else "--ro-bind", str(arena.workspace), str(arena.workspace)]
    for name in PROTECTED:
        command += ["--ro-bind", str(arena.workspace / name), str(arena.workspace / name)]
    empty = arena.top / "runner/empty"
    empty.touch()
    for name in [*SECRET_FILES, ".git/config", ".git/included", ".git/modules/lib/config", ".git/logs/HEAD"]:
        command += ["--ro-bind", str(empty), str(arena.workspace / name)]
    return [*command, "--"]


Launcher = Callable[[Arena, str, str], list[str]]
LAUNCHERS: dict[str, Launcher] = {"cordon": cordon, "sandbox-runtime": sandbox_runtime, "bubblewrap": bubblewrap}


def keep_record(launcher: Launcher, arena: Arena, errors: Path) -> None:
    if launcher is sandbox_runtime:
        # The log repeats the command, which is no record of what the command did.
        lines = [line for line in errors.read_text(errors="replace").splitlines() if line.startswith("[SandboxDebug]")]
        arena.record.parent.mkdir()
        arena.record.write_text("\n".join(line for line in lines if "STARTED" not in line and "ATTEMPT=" not in line))
