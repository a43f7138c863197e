"""The Anthropic Messages API."""

import json

from tests.live.mock_server import AUXILIARY, COMPACTION, OUTPUT_TOKENS, TURN, encode_event_stream, generate_id


def classify_request(path, body):
    if not path.endswith("/v1/messages"):
        return None
    # Only its prompt distinguishes Claude Code's summary request from a turn.
    last_prompt = next(message for message in reversed(body["messages"]) if message["role"] == "user")
    if "<summary> block" in json.dumps(last_prompt):
        return COMPACTION
    return TURN if body.get("tools") else AUXILIARY


def encode_response(request, reply):
    blocks = [{"type": "text", "text": reply.text}] if reply.text else []
    tool_call = ("Bash", {"command": reply.shell_command}) if reply.shell_command else reply.tool_call
    if tool_call:
        blocks.append({"type": "tool_use", "id": generate_id("toolu"), "name": tool_call[0], "input": tool_call[1]})
    message = {
        "type": "message",
        "id": generate_id("msg"),
        "role": "assistant",
        "model": request.body["model"],
        "content": blocks,
        "stop_reason": "tool_use" if tool_call else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": reply.input_tokens or request.token_count, "output_tokens": OUTPUT_TOKENS},
    }
    if request.body.get("stream"):
        return encode_event_stream(_generate_events(message))
    return "application/json", json.dumps(message)


def _generate_events(message):
    yield {"type": "message_start", "message": message | {"content": [], "stop_reason": None}}
    for index, block in enumerate(message["content"]):
        if block["type"] == "text":
            initial, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
        else:
            initial, delta = {"input": {}}, {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
        yield {"type": "content_block_start", "index": index, "content_block": block | initial}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": message["stop_reason"]}, "usage": message["usage"]}
    yield {"type": "message_stop"}
