"""Replays recordings of real providers through cordon in random pieces: replay.py CORDON CASSETTES PRICES

CASSETTES is a folder of VCR files, such as the tests of github.com/pydantic/pydantic-ai. PRICES is
prices/new_data/v2/data.json from github.com/pydantic/genai-prices, from which each cost is worked out a second time.
Run it with loopback only.
"""

import json
import random
import re
import subprocess
import sys
import threading
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import yaml  # type: ignore
from measure import environment, scratch

Json = dict[str, Any]
# For each protocol: how a recorded address looks, and the request that gets its reply here.
PROTOCOLS = {
    "anthropic": (r"/v1/messages(\?|$)", "$ANTHROPIC_BASE_URL/v1/messages"),
    "bedrock": (r"anthropic[^/]*/invoke", "$ANTHROPIC_BEDROCK_BASE_URL/model/anthropic.claude/invoke"),
    "vertex": (r"[rR]awPredict$", "$ANTHROPIC_VERTEX_BASE_URL/projects/p/locations/l/publishers/anthropic/models/m:rawPredict"),
    "responses": (r"/responses$", "$OPENAI_BASE_URL/responses"),
    "chat": (r"/chat/completions(\?|$)", "$OPENAI_BASE_URL/chat/completions"),
    "gemini": (r"[gG]enerateContent(\?|$)", "$GOOGLE_GEMINI_BASE_URL/v1beta/models/m:generateContent"),
}


@dataclass
class Recording:
    source: str
    protocol: str
    content_type: str
    body: bytes


def recordings_in(folder: Path) -> Iterator[Recording]:
    for file in sorted(folder.rglob("*.yaml")):
        for each in yaml.load(file.read_bytes(), yaml.CSafeLoader).get("interactions", []):
            if "request" not in each or each["response"]["status"]["code"] != 200:
                continue
            reply = each["response"]
            body = json.dumps(reply["parsed_body"], default=str) if "parsed_body" in reply else reply["body"]["string"]
            types = [value[0] for name, value in reply["headers"].items() if name.lower() == "content-type"]
            for protocol, (pattern, _) in PROTOCOLS.items():
                if re.search(pattern, each["request"]["uri"]) and types:
                    yield Recording(file.name, protocol, types[0], body.encode() if isinstance(body, str) else body)


def documents_in(body: bytes) -> list[Any]:
    texts = re.findall(rb"^data: ?(\{.*)", body, re.MULTILINE) or [body]
    return [json.loads(text) for text in texts if text.lstrip().startswith((b"{", b"["))]


def meaning_of(body: bytes, protocol: str) -> object:
    """cordon sends each of Chat's streamed calls whole, so those are compared as a client would join them."""
    documents = documents_in(body)
    if protocol != "chat" or b"data:" not in body[:200]:
        return documents
    deltas = [choice.get("delta") or {} for each in documents for choice in each.get("choices") or []]
    functions = [call.get("function") or {} for delta in deltas for call in delta.get("tool_calls") or []]
    words = [[str(part.get(key) or "") for part in parts] for parts, key in ((deltas, "content"), (functions, "arguments"))]
    return ["".join(pieces) for pieces in words], {function["name"] for function in functions if function.get("name")}


def counts_in(recording: Recording) -> dict[str, int]:
    """By the names of the price list."""
    usage: Json = {}
    for each in documents_in(recording.body):
        inner = each.get("message") or each.get("response") or each
        usage |= {key: value for key, value in (inner.get("usage") or inner.get("usageMetadata") or inner.get("x_groq", {}).get("usage") or {}).items() if value}
    details = usage.get("input_tokens_details") or usage.get("prompt_tokens_details") or {}
    read = details.get("cached_tokens") or usage.get("cachedContentTokenCount") or 0
    written = details.get("cache_write_tokens") or 0

    def total(keys: str) -> int:
        return sum(usage.get(key, 0) for key in keys.split())

    hour = usage.get("cache_creation", {}).get("ephemeral_1h_input_tokens", 0)
    return {"input": total("input_tokens prompt_tokens promptTokenCount toolUsePromptTokenCount") - read - written,
            "output": total("output_tokens completion_tokens candidatesTokenCount thoughtsTokenCount"),
            "cache_read": read + total("cache_read_input_tokens"),
            "cache_write": written + total("cache_creation_input_tokens") - hour, "cache_write_1h": hour}  # fmt: skip


def matches(rule: Json, name: str) -> bool:
    ((kind, value),) = rule.items()
    if kind in ("or", "and"):
        return (any if kind == "or" else all)(matches(part, name) for part in value)
    found = {"equals": name == value, "starts_with": name.startswith(value), "ends_with": name.endswith(value), "contains": value in name}
    return bool(re.search(value, name) if kind == "regex" else found[kind])


def cost_of(counts: dict[str, int], model: str, prices: list[Json]) -> float | None:
    listed = [each for maker in prices if maker["id"] in ("anthropic", "openai", "google") for each in maker["models"]]
    rates = next((each["prices"] for each in listed if matches(each["match"], model.rsplit("/", 1)[-1])), None)
    if rates is None:
        return None
    rates = rates[-1]["prices"] if isinstance(rates, list) else rates
    cost = 0.0
    for kind, count in counts.items():
        rate = rates.get(f"{kind}_mtok", rates["input_mtok"])
        if isinstance(rate, dict):
            rate = max([rate["base"]] + [tier["price"] for tier in rate["tiers"] if counts["input"] > tier["start"]])
        cost += count * rate / 1e6
    return cost


def replay(cordon: str, recordings: list[Recording], folder: Path) -> list[Json]:
    """Leaves each reply in the run's output, and returns the records of the replies."""
    chance, waiting = random.Random(18), iter(recordings)

    class Provider(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def log_message(self, format: str, *args: object) -> None:
            pass

        def do_POST(self) -> None:
            self.rfile.read(int(self.headers["Content-Length"]))
            recording, at = next(waiting), 0
            self.send_response(200)
            self.send_header("Content-Type", recording.content_type)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            while piece := recording.body[at : at + chance.randint(1, 20 + len(recording.body) // 20)]:
                at += len(piece)
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
            self.wfile.write(b"0\r\n\r\n")

    server = ThreadingHTTPServer(("127.0.0.1", 0), Provider)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    variables = {url[1:].split("/")[0]: f"http://127.0.0.1:{server.server_port}" for _, url in PROTOCOLS.values()}
    for name in "ANTHROPIC_AUTH_TOKEN AWS_BEARER_TOKEN_BEDROCK OPENAI_API_KEY GEMINI_API_KEY".split():
        variables[name] = "made-up-token-for-the-replay"
    variables |= {"ANTHROPIC_VERTEX_PROJECT_ID": "p", "CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}
    providers = [f"--provider={name}" for name in ("anthropic", "bedrock", "vertex", "openai", "gemini")]
    script = "".join(f"""curl -s -d '{{"model": "m"}}' -o $CORDON_OUTPUT/{number} {PROTOCOLS[each.protocol][1]}\n"""
                     for number, each in enumerate(recordings))  # fmt: skip
    subprocess.run([cordon, "run", "--quiet", "--mode=fix", "--budget=100000", "--allow-tool=*", f"--out={folder}/run",
                    *providers, "--", "bash"], input=script, text=True, cwd=folder / "workspace",
                   env=environment(folder) | variables, check=True)  # fmt: skip
    records = map(json.loads, (folder / "run/audit.jsonl").read_text().splitlines())
    return [record for record in records if record["event"] == "response"]


def main(cordon: str, cassettes: str, price_list: str) -> None:
    recordings, prices = list(recordings_in(Path(cassettes))), json.loads(Path(price_list).read_text())
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    for start in range(0, len(recordings), 500):
        with scratch() as folder:
            batch = recordings[start : start + 500]
            for number, (each, record) in enumerate(zip(batch, replay(cordon, batch, folder), strict=True)):
                counts, got = counts_in(each), (folder / f"run/output/{number}").read_bytes()
                cost = None if record.get("price_guessed") else cost_of(counts, record.get("model", ""), prices)
                billed = [record.get(f"{kind}_tokens") for kind in ("input", "output", "cache_read")]
                checks = {"whole": meaning_of(got, each.protocol) == meaning_of(each.body, each.protocol),
                          "same tokens": billed == list(counts.values())[:3]}  # fmt: skip
                if cost is not None:
                    checks["same cost"] = abs(record["cost_usd"] - cost) <= cost / 100 + 1e-6
                tallies[each.protocol].update({"replies": 1, "priced": cost is not None, **checks})
                if not all(checks.values()):
                    print(each.source, checks, counts, cost, record, file=sys.stderr)
    for protocol, tally in tallies.items():
        print(protocol, dict(tally))


if __name__ == "__main__":
    main(str(Path(sys.argv[1]).resolve()), *sys.argv[2:])
