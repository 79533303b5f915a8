"""A stand-in for every provider's API and its token service: providers.py SCRIPT LOG

SCRIPT is as for demo/model.py. A block {"tool": NAME, "input": TEXT} is a call of a tool that takes free text. Each
reply counts 1,000 tokens of input and 100 of output. The path decides the protocol. Minted tokens are numbered, and last
for the seconds in the file SCRIPT.lifetime, or an hour. If the file SCRIPT.refuse exists, none is given. If SCRIPT.raw exists,
its text is each reply's only event. If SCRIPT.error exists, Claude refuses each request with its text.
"""

import base64
import itertools
import json
import struct
import sys
import time
import uuid
import zlib
from pathlib import Path
from urllib.parse import unquote

sys.path.insert(0, str(Path(__file__).parents[2] / "demo"))
import model
from standin import StandIn, serve

script_file = Path(sys.argv[1])
numbers = itertools.count(1)


def turn(done):
    script = json.loads(script_file.read_text())
    return script[done] if done < len(script) else [{"text": "Done."}]


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def as_sse(events, named):
    return "".join((f"event: {each['type']}\n" if named else "") + f"data: {json.dumps(each)}\n\n" for each in events)


def aws_frame(text):
    names = {":event-type": "chunk", ":content-type": "application/json", ":message-type": "event"}
    headers = b"".join(struct.pack("B", len(k)) + k.encode() + struct.pack(">BH", 7, len(v)) + v.encode() for k, v in names.items())
    payload = json.dumps({"bytes": base64.b64encode(text.encode()).decode(), "p": "abc"}).encode()
    frame = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame += struct.pack(">I", zlib.crc32(frame)) + headers + payload
    return frame + struct.pack(">I", zlib.crc32(frame))


def response_item(step):
    number = uuid.uuid4().hex
    if "text" in step:
        return {"type": "message", "id": "msg_" + number, "role": "assistant", "content": [{"type": "output_text", "text": step["text"], "annotations": []}]}
    space, _, name = step["tool"].rpartition(".")
    call = {"id": "fc_" + number, "call_id": "call_" + number, "name": name, "status": "completed", **({"namespace": space} if space else {})}
    if isinstance(step["input"], str):
        return {**call, "type": "custom_tool_call", "input": step["input"]}
    return {**call, "type": "function_call", "arguments": json.dumps(step["input"])}


def response_events(response):
    yield {"type": "response.created", "response": {**response, "output": [], "usage": None}}
    for index, item in enumerate(response["output"]):
        key = {"function_call": "arguments", "custom_tool_call": "input"}.get(item["type"])
        yield {"type": "response.output_item.added", "output_index": index, "item": {**item, **({key: ""} if key else {"content": []})}}
        kind = f"response.{item['type']}_{key}.delta" if key else "response.output_text.delta"
        for piece in halves(item[key] if key else item["content"][0]["text"]):
            yield {"type": kind, "output_index": index, "content_index": 0, "item_id": item["id"], "delta": piece}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": response}


def chat_deltas(message):
    yield {"role": "assistant", "content": message["content"]}
    for index, call in enumerate(message.get("tool_calls", [])):
        yield {"tool_calls": [{**call, "index": index, "function": {"name": call["function"]["name"], "arguments": ""}}]}
        for piece in halves(call["function"]["arguments"]):
            yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}


class Providers(StandIn):
    def answer(self, body):
        path = unquote(self.path.split("?")[0])
        if path.endswith(("/oidc", "/sts", "/token", ":generateAccessToken")):
            return self.mint(path)
        if self.command == "GET":
            return self.send_json(200, {"data": [], "models": [], "inferenceProfileSummaries": []})
        request = json.loads(body)
        if (raw := script_file.with_suffix(".raw")).exists():
            self.send_raw(raw.read_text(), path, request)
        elif "count" in path.lower():
            self.send_json(200, {"input_tokens": 1000, "inputTokens": 1000, "totalTokens": 1000})
        elif path.endswith("/responses"):
            self.response(request)
        elif path.endswith("/chat/completions"):
            self.chat(request)
        elif path.lower().endswith("generatecontent"):
            self.gemini(request, path)
        else:
            self.claude(request, path)

    def send_raw(self, text, path, request):
        if path.endswith("-stream"):
            self.send(200, "application/vnd.amazon.eventstream", aws_frame(text))
        elif request.get("stream") or "alt=sse" in self.path:
            self.send(200, "text/event-stream", f"data: {text}\n\n")
        else:
            self.send(200, "application/json", text)

    def mint(self, path):
        if script_file.with_suffix(".refuse").exists() and not path.endswith("/oidc"):
            return self.send(403, "text/xml", "<Message>not this repository</Message>")
        token = f"minted-made-up-token-{next(numbers):04}"
        lifetime = script_file.with_suffix(".lifetime")
        seconds = int(lifetime.read_text()) if lifetime.exists() else 3600
        end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + seconds))
        if path.endswith("/sts"):
            fields = {"AccessKeyId": "ASIAMADEUP0123456789", "SecretAccessKey": "secret-" + token, "SessionToken": token, "Expiration": end}
            return self.send(200, "text/xml", "".join(f"<{name}>{value}</{name}>" for name, value in fields.items()))
        self.send_json(200, {"value": token, "access_token": token, "expires_in": seconds, "accessToken": token, "expireTime": end})

    def claude(self, request, path):
        if Path(f"{script_file}.error").exists():
            return self.send_json(400, {"type": "error", "error": {"type": "invalid_request_error", "message": Path(f"{script_file}.error").read_text()}})
        name = "claude-" + path.split("claude-")[1].split("/")[0].split(":")[0].split("@")[0].removesuffix("-v1") if "claude-" in path else request["model"]
        reply = model.reply_to({**request, "model": name.removeprefix("anthropic.")}, json.loads(script_file.read_text()))
        if path.endswith("-stream"):
            self.send(200, "application/vnd.amazon.eventstream", b"".join(aws_frame(json.dumps(event)) for event in model.stream_events(reply)))
        elif request.get("stream"):
            self.send(200, "text/event-stream", as_sse(model.stream_events(reply), True))
        else:
            self.send_json(200, reply)

    def response(self, request):
        items = request["input"] if isinstance(request["input"], list) else []
        done = sum(item.get("type", "").endswith("_call_output") or item.get("role") == "assistant" for item in items)
        usage = {"input_tokens": 1000, "output_tokens": 100, "total_tokens": 1100}
        response = {"id": "resp_1", "object": "response", "created_at": 1, "model": request["model"], "output": [response_item(step) for step in turn(done)], "usage": usage}
        if not request.get("stream"):
            return self.send_json(200, response)
        self.send(200, "text/event-stream", as_sse(response_events(response), True))

    def chat(self, request):
        steps = turn(sum(message["role"] == "assistant" for message in request["messages"]))
        calls = [{"id": "call_" + uuid.uuid4().hex, "type": "function", "function": {"name": step["tool"], "arguments": json.dumps(step["input"])}} for step in steps if "tool" in step]
        message = {"role": "assistant", "content": "".join(step.get("text", "") for step in steps), **({"tool_calls": calls} if calls else {})}
        top = {"id": "chat_1", "object": "chat.completion", "created": 1, "model": request["model"]}
        usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100}
        end = {"index": 0, "finish_reason": "tool_calls" if calls else "stop"}
        if not request.get("stream"):
            return self.send_json(200, {**top, "choices": [{**end, "message": message}], "usage": usage})
        top["object"] += ".chunk"
        chunks = [{**top, "choices": [{"index": 0, "delta": delta}]} for delta in chat_deltas(message)] + [{**top, "choices": [{**end, "delta": {}}]}]
        if request.get("stream_options", {}).get("include_usage"):
            chunks.append({**top, "choices": [], "usage": usage})
        self.send(200, "text/event-stream", as_sse(chunks, False) + "data: [DONE]\n\n")

    def gemini(self, request, path):
        steps = turn(sum(content.get("role") == "model" for content in request["contents"]))
        if "responseJsonSchema" in request.get("generationConfig", {}):
            steps = [{"text": '{"complexity_reasoning": "", "complexity_score": 1, "reasoning": "", "model_choice": "flash"}'}]
        parts = [{"text": step["text"]} if "text" in step else {"functionCall": {"name": step["tool"], "args": step["input"]}} for step in steps]
        reply = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
            "usageMetadata": {"promptTokenCount": 1000, "candidatesTokenCount": 60, "thoughtsTokenCount": 40},
            "modelVersion": path.rsplit("/", 1)[1].split(":")[0],
        }
        if "alt=sse" not in self.path:
            return self.send_json(200, reply)
        self.send(200, "text/event-stream", as_sse([reply], False))


serve(Providers, Path(sys.argv[2]))
