"""The proxy beside nginx, mitmproxy and no proxy at all: proxy.py CORDON [ROUNDS]

Every rival takes plain HTTP, adds a secret header, verifies its TLS upstream and logs each request. For cordon that is
the GitHub route. It ends by failing if ten times the work costs more than about ten times the time, or a stream more
memory. Run it with loopback only.
"""

import json
import os
import shutil
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from measure import SANDBOX_RUNTIME, compare, environment, in_turn, scratch, spread

HERE = Path(__file__).resolve().parent
TOKEN = "made-up-benchmark-token-0123456789abcdef"
FILES, MODEL, NGINX, MITMPROXY = 18443, 18444, 18080, 18081
CONTENTS = "/repos/acme/app/contents"
DOWNLOAD_MIB = 1024
# At ten times the size: "about tenfold" in time, and "not at all" in memory, with room for noise.
MOST_TIME_FACTOR, MOST_ADDED_MIB = 15, 1
NGINX_PROGRAM = shutil.which("nginx") or "/usr/sbin/nginx"


def nginx(folder: Path, name: str, http: str) -> list[str]:
    temporary = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (folder / f"{name}.conf").write_text(
        f"daemon off; master_process off; pid {folder}/{name}.pid; events {{ worker_connections 1024; }}"
        f"http {{ {temporary} keepalive_requests 100000000; {http} }}"
    )
    return [NGINX_PROGRAM, "-e", f"{folder}/{name}.errors", "-c", f"{folder}/{name}.conf"]


def file_server(folder: Path) -> list[str]:
    (folder / "small").write_bytes(os.urandom(512).hex().encode())
    for name, kib in (("tenth", DOWNLOAD_MIB * 1024 // 10), ("large", DOWNLOAD_MIB * 1024)):
        with open(folder / name, "wb") as file:
            file.writelines([os.urandom(1 << 20)] * (kib // 1024) + [os.urandom(kib % 1024 * 1024)])
    return nginx(folder, "files", f"""access_log off; server {{
        listen 127.0.0.1:{FILES} ssl; ssl_protocols TLSv1.3; location {CONTENTS}/ {{ alias {folder}/; }}
        ssl_certificate {folder}/cert.pem; ssl_certificate_key {folder}/key.pem;
        if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} }}""")


def model_server(folder: Path) -> list[str]:
    """Also makes the workspace, and the certificate that every server here uses."""
    shutil.copy(HERE / "model_traffic.py", folder / "workspace")
    subprocess.run("git init -q workspace && openssl req -x509 -nodes -newkey ec -subj /CN=localhost -pkeyopt "
                   "ec_paramgen_curve:P-256 -addext subjectAltName=DNS:localhost -keyout key.pem -out cert.pem",
                   shell=True, cwd=folder, check=True, capture_output=True)  # fmt: skip
    return [sys.executable, str(HERE / "model_traffic.py"), "serve", str(folder), str(MODEL)]


def nginx_proxy(folder: Path) -> list[str]:
    return nginx(folder, "proxy", f"""access_log {folder}/access.log;
        upstream files {{ server 127.0.0.1:{FILES}; keepalive 64; keepalive_requests 100000000; }}
        server {{ listen 127.0.0.1:{NGINX}; location / {{
            proxy_pass https://files; proxy_http_version 1.1; proxy_max_temp_file_size 0; proxy_buffers 8 64k;
            proxy_set_header Connection ""; proxy_set_header Authorization "Bearer {TOKEN}";
            proxy_ssl_protocols TLSv1.3; proxy_ssl_verify on; proxy_ssl_name localhost;
            proxy_ssl_trusted_certificate {folder}/cert.pem; }} }}""")


def mitmproxy(folder: Path) -> list[str]:
    return ["mitmdump", "--mode", f"reverse:https://localhost:{FILES}", "--listen-host", "127.0.0.1",
            "--listen-port", str(MITMPROXY), "--modify-headers", f"/~q/Authorization/Bearer {TOKEN}",
            "--set", f"ssl_verify_upstream_trusted_ca={folder}/cert.pem"]  # fmt: skip


@contextmanager
def serving(command: Sequence[str], folder: Path, port: int) -> Iterator[int]:
    with subprocess.Popen(command, env=environment(folder), stdout=subprocess.DEVNULL) as process:
        try:
            while True:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start")
                time.sleep(0.05)
            yield process.pid
        finally:
            process.kill()


@dataclass
class Shell:
    """Runs the clients, inside a sandbox or not."""

    process: "subprocess.Popen[str]"

    def start(self, command: str) -> None:
        print(f"{command}; echo status $?", file=self.process.stdin, flush=True)

    def line(self) -> str:
        assert self.process.stdout
        return self.process.stdout.readline()

    def run(self, command: str) -> str:
        self.start(command)
        output = ""
        while (line := self.line()) and not line.startswith("status "):
            output += line
        if line != "status 0\n":
            raise SystemExit(f"{command} failed: {output}")
        return output


@contextmanager
def shell(wrapper: Sequence[str], folder: Path) -> Iterator[Shell]:
    variables = {"SSL_CERT_FILE": f"{folder}/cert.pem", "GH_TOKEN": TOKEN,
                 "GITHUB_API_URL": f"https://localhost:{FILES}", "GITHUB_REPOSITORY": "acme/app",
                 "ANTHROPIC_API_KEY": "sk-ant-" + TOKEN.upper(), "ANTHROPIC_BASE_URL": f"https://localhost:{MODEL}"}  # fmt: skip
    with subprocess.Popen([*wrapper, "bash"], cwd=folder / "workspace", env={**environment(folder), **variables},
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:  # fmt: skip
        yield Shell(process)


def family(pid: int) -> list[int]:
    children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children"))
    living = [int(child) for child in children.split() if "zombie" not in Path(f"/proc/{child}/status").read_text()]
    return [pid] + [member for child in living for member in family(child)]


def own_processes(pid: int) -> list[int]:
    """A sandbox's processes, less the shell that it runs and what that shell started."""
    shells = [member for member in family(pid) if Path(f"/proc/{member}/cmdline").read_text() == "bash\0"]
    return [member for member in family(pid) if member not in family(shells[-1])]


def cpu_seconds(pids: Sequence[int]) -> float:
    tasks = [path for pid in pids for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]
    return sum(int(path.read_text().split()[0]) for path in tasks) / 1e9


def memory_mib(pids: Sequence[int]) -> float:
    """Proportional set size, which counts a shared page once."""
    rollups = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(int(text.split("\nPss:")[1].split()[0]) for text in rollups) / 1024


def peak_mib(pids: Sequence[int]) -> float:
    return sum(int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) for pid in pids) / 1024


def cpu_for_a_request(client: Shell, pids: Sequence[int], target: str, connections: int) -> float:
    before = cpu_seconds(pids)
    report = client.run(f"wrk -t1 -c{connections} -d1s {target}{CONTENTS}/small")
    if "Non-2xx" in report:
        raise SystemExit(report)
    return (cpu_seconds(pids) - before) / int(report.split(" requests in")[0].split()[-1])


def download_speed(client: Shell, target: str) -> float:
    return float(client.run(f"curl -fsS -o /dev/null -w '%{{speed_download}}\\n' {target}{CONTENTS}/large"))


def added_delay(work: str, task: str, inside: Shell, outside: Shell, rounds: int) -> None:
    def median(client: Shell) -> float:
        return statistics.median(map(float, client.run(f"python3 model_traffic.py {task}").split()))

    times = in_turn({"cordon": partial(median, inside), "direct": partial(median, outside)}, rounds)
    compare(work, times["cordon"], "direct", times["direct"], "ms", 1e3)
    print(f"  added: {spread([ours - direct for ours, direct in zip(times['cordon'], times['direct'])], 1e3)} ms")


def memory_of(wrapper: Sequence[str], folder: Path, streams: int = 0) -> float:
    with shell(wrapper, folder) as client:
        client.start(f"python3 model_traffic.py hold {streams}" if streams else "echo open")
        if client.line() != "open\n":
            raise SystemExit(f"{wrapper[0]} did not run the client")
        return memory_mib(own_processes(client.process.pid))


def measure_relaying(inside: Shell, outside: Shell, peers: dict[str, tuple[int, int]], rounds: int) -> None:
    inside.run("true")
    ours, target = own_processes(inside.process.pid), "$GITHUB_API_URL"
    for connections in (1, 32):
        rivals: dict[str, Callable[[], float]] = {"cordon": partial(cpu_for_a_request, inside, ours, target, connections)}
        for name, (pid, port) in peers.items():
            rivals[name] = partial(cpu_for_a_request, outside, [pid], f"http://127.0.0.1:{port}", connections)
        cpu = in_turn(rivals, rounds)
        for name in peers:
            compare(f"CPU for a 1 KiB request, {connections} at once", cpu["cordon"], name, cpu[name], "µs", 1e6)
    speeds = in_turn({"cordon": partial(download_speed, inside, target),
                      "nginx": partial(download_speed, outside, f"http://127.0.0.1:{NGINX}")}, rounds)  # fmt: skip
    compare("A 1 GiB download with a secret", speeds["cordon"], "nginx", speeds["nginx"], "MB/s", 1e-6)
    print(f"  cordon's processes' peak resident memory, summed: {peak_mib(ours):.1f} MiB")


def measure_memory(wrapper: Sequence[str], folder: Path, rounds: int) -> None:
    rivals = {"idle": partial(memory_of, wrapper, folder), "busy": partial(memory_of, wrapper, folder, 200),
              "peer": partial(memory_of, [str(SANDBOX_RUNTIME)], folder)}  # fmt: skip
    memory = in_turn(rivals, rounds)
    compare("Memory, idle", memory["idle"], "sandbox-runtime", memory["peer"], "MiB")
    compare("Memory, 200 open streams", memory["busy"], "sandbox-runtime, idle,", memory["peer"], "MiB")


def cost_of(command: str, wrapper: Sequence[str], folder: Path) -> tuple[float, float]:
    """The seconds of CPU that cordon spends on the command, and its peak memory, in a sandbox of its own."""
    with shell(wrapper, folder) as client:
        client.run(f"curl -fsS -o /dev/null $GITHUB_API_URL{CONTENTS}/small")
        ours = own_processes(client.process.pid)
        before = cpu_seconds(ours)
        client.run(command)
        return cpu_seconds(ours) - before, peak_mib(ours)


def scales(wrapper: Sequence[str], folder: Path) -> bool:
    get, upload = f"curl -fsS >/dev/null $GITHUB_API_URL{CONTENTS}", "python3 model_traffic.py upload"
    works = (
        ("1,000 and 10,000 requests", f"{get}/small?[1-1000]", f"{get}/small?[1-10000]", True),
        ("A download of 0.1 and 1 GiB", f"{get}/tenth", f"{get}/large", True),
        ("Model requests of 1 and 10 MB, which are held whole", f"{upload} 1 10", f"{upload} 10 10", False),
    )
    all_hold = True
    for work, small, large, streams in works:
        pairs = [(cost_of(small, wrapper, folder), cost_of(large, wrapper, folder)) for _ in range(3)]
        factors = [after[0] / before[0] for before, after in pairs]
        added = statistics.median(after[1] - before[1] for before, after in pairs)
        holds = statistics.median(factors) <= MOST_TIME_FACTOR and (added <= MOST_ADDED_MIB or not streams)
        print(f"{work}: CPU time grows {spread(factors)} times, peak memory by {added:.1f} MiB"
              + ("" if holds else ", which is too much"))  # fmt: skip
        all_hold &= holds
    return all_hold


def main(cordon: str, rounds: int) -> None:
    with scratch() as folder, ExitStack() as stack:
        stack.enter_context(serving(model_server(folder), folder, MODEL))
        stack.enter_context(serving(file_server(folder), folder, FILES))
        peers = {name: (stack.enter_context(serving(command(folder), folder, port)), port)
                 for name, command, port in (("nginx", nginx_proxy, NGINX), ("mitmproxy", mitmproxy, MITMPROXY))}  # fmt: skip
        wrapper = [cordon, "run", "--quiet", "--mode", "fix", "--budget", "1000", "--"]
        with shell(wrapper, folder) as inside, shell([], folder) as outside:
            measure_relaying(inside, outside, peers, rounds)
        measure_memory(wrapper, folder, min(rounds, 3))
        if not scales(wrapper, folder):
            raise SystemExit("the proxy does not scale")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 5)
