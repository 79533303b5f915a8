"""A stand-in for Anthropic's API that plays a script instead of thinking.

    model.py SCRIPT LOG

SCRIPT is a JSON list of turns, read again for each request. A turn is a list of blocks, each {"text": ...} or
{"tool": NAME, "input": {...}}. A request that holds N assistant messages gets turn N; past the end it gets "Done."
For several conversations, SCRIPT is a list of {"when": TEXT, "turns": [...]}, and the first whose TEXT is in the first
message is played.
"""

import json
import sys
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from standin import StandIn, serve

Json = dict[str, Any]


def content_block(step: Json) -> Json:
    if "tool" in step:
        return {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": step["tool"], "input": step["input"]}
    return {"type": "text", "text": step["text"]}


def reply_to(request: Json, script: list[Any]) -> Json:
    if script and isinstance(script[0], dict):
        opening = json.dumps(request["messages"][0])
        script = next((choice["turns"] for choice in script if choice["when"] in opening), [])
    turn = sum(message["role"] == "assistant" for message in request["messages"])
    content = [content_block(step) for step in (script[turn] if turn < len(script) else [{"text": "Done."}])]
    return {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": content,
        "stop_reason": "tool_use" if any(block["type"] == "tool_use" for block in content) else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": 1000, "output_tokens": 100},
    }


def stream_events(reply: Json) -> Iterator[Json]:
    usage = {**reply["usage"], "output_tokens": 1}
    yield {"type": "message_start", "message": {**reply, "content": [], "stop_reason": None, "usage": usage}}
    for index, block in enumerate(reply["content"]):
        if block["type"] == "text":
            opening: Json = {**block, "text": ""}
            delta = {"type": "text_delta", "text": block["text"]}
        else:
            opening = {**block, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": reply["stop_reason"]}, "usage": reply["usage"]}
    yield {"type": "message_stop"}


class Model(StandIn):
    def answer(self, body: bytes) -> None:
        path = self.path.split("?")[0]
        if path.endswith("/v1/messages/count_tokens"):
            self.send_json(200, {"input_tokens": 1000})
        elif path.endswith("/v1/messages"):
            request = json.loads(body)
            reply = reply_to(request, json.loads(Path(sys.argv[1]).read_text()))
            if request.get("stream"):
                events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in stream_events(reply))
                self.send(200, "text/event-stream", "".join(events))
            else:
                self.send_json(200, reply)
        else:
            self.send_json(404, {"type": "error", "error": {"type": "not_found_error", "message": "not scripted"}})


if __name__ == "__main__":
    serve(Model, Path(sys.argv[2]))
