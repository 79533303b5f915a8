"""trials.py CORDON SYSTEM: tries each kind of container that the docs describe, and what each refusal says."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

cordon, system = sys.argv[1:]
UNMASKED = "--security-opt unmask=ALL"
NO_SECCOMP = "--security-opt seccomp=unconfined"
RIGHTS = "--cap-add SYS_ADMIN --cap-add NET_ADMIN --cap-add DAC_READ_SEARCH --cap-add SYS_PTRACE"
USER = "--user 1000:1000"
# Docker marks its containers with this file, and its filter refuses new namespaces, which podman's allows.
AS_DOCKER = "--tmpfs /run --volume /dev/null:/.dockerenv:ro --security-opt seccomp={folder}/no-namespaces.json"

JOB = """
    git init -q; echo one > a; echo SECRET=1 > .env; mkdir d; touch d/f; chown -R ${OWNER:-$(id -u)} .
    cordon run -- bash -c '! echo two > a && ! cat .env'
    cordon run --mode fix -- bash -c 'echo two > a; mv d e; rm e/f; curl -s https://example.com/ | grep -q "not allowed"'
    test "$(cat a)" = two; test ! -e d
    cordon undo; test "$(cat a)" = one
    cordon audit verify; cordon doctor
"""

# Each is podman's options, and what cordon's refusal must say, or None if the job must work.
TRIALS = [
    ("", f"to podman run, add {NO_SECCOMP} {UNMASKED}"),
    (UNMASKED, f"to podman run, add {NO_SECCOMP}\n"),
    (NO_SECCOMP, f"to podman run, add {UNMASKED}\n"),
    (f"{UNMASKED} {NO_SECCOMP}", None),
    (f"{UNMASKED} {NO_SECCOMP} {USER}", None),
    (f"{UNMASKED} {NO_SECCOMP} --env OWNER=1001:118", "chown it, or to podman run, add --user 1001:118"),
    (f"{RIGHTS} {NO_SECCOMP} --env OWNER=1001:118", None),
    (f"{UNMASKED} {NO_SECCOMP} {USER} --cap-drop ALL --security-opt no-new-privileges", None),
    (f"{UNMASKED} {NO_SECCOMP} --cap-drop ALL", "--user 1000:1000, or keep its default capabilities"),
    (f"{UNMASKED} {NO_SECCOMP} --tmpfs /var/tmp:exec", None),
    (f"{RIGHTS} {NO_SECCOMP}", None),
    # This is a pod with hostUsers: false, or rootless podman.
    (f"{UNMASKED} {NO_SECCOMP} --uidmap 0:200000:65536 --gidmap 0:200000:65536", None),
    ("--env KUBERNETES_SERVICE_HOST=made-up", "seccompProfile: {type: Unconfined} and procMount: Unmasked"),
    (AS_DOCKER, f"to docker run, add {NO_SECCOMP} --security-opt systempaths=unconfined"),
    (f"{AS_DOCKER} --env GITHUB_ACTIONS=true", f"container.options, add {NO_SECCOMP}"),
    (f"{AS_DOCKER} --env GITLAB_CI=true", 'to security_opt and cap_add = ["SYS_ADMIN"'),
]


def main():
    failures = 0
    with tempfile.TemporaryDirectory(prefix="cordon-containers-", dir="/var/tmp") as folder:
        Path(folder).chmod(0o755)
        refusal = {"names": ["unshare", "clone3", "pivot_root"], "action": "SCMP_ACT_ERRNO"}
        Path(folder, "no-namespaces.json").write_text(json.dumps({"defaultAction": "SCMP_ACT_ALLOW", "syscalls": [refusal]}))
        podman = f"podman --root {folder}/root --runroot {folder}/run --tmpdir {folder}/tmp --runtime runc".split()
        podman += "--cgroup-manager cgroupfs --events-backend none".split()
        subprocess.run(["install", cordon, f"{system}/usr/bin"], check=True)
        with subprocess.Popen(["tar", "-C", system, "-c", "."], stdout=subprocess.PIPE) as image:
            subprocess.run([*podman, "import", "--quiet", "-", "trial"], stdin=image.stdout, check=True)
        for options, expected in TRIALS:
            run = subprocess.run(
                [*podman, "run", "--rm", "--network", "none", "--pull", "never", *options.format(folder=folder).split()]
                + ["--ulimit", "nofile=1024:4096", "--ulimit", "nproc=4096"]
                + ["--env", "HOME=/tmp/home", "trial", "bash", "-ec", "mkdir /tmp/home /tmp/work; cd /tmp/work" + JOB],
                capture_output=True,
                text=True,
            )
            good = run.returncode == 0 if expected is None else run.returncode == 125 and expected in run.stderr
            print("ok  " if good else "FAIL", "works:  " if expected is None else "refused:", options or "(defaults)")
            if not good:
                failures += 1
                print(run.stdout, run.stderr)
        subprocess.run([*podman, "rmi", "--all", "--force"], capture_output=True)
        subprocess.run(["umount", f"{folder}/root/overlay"], capture_output=True)
    sys.exit(failures)


main()
