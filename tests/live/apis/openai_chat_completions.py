"""The OpenAI Chat Completions API, streamed."""

import json

from tests.live.mock_server import AUXILIARY, COMPACTION, OUTPUT_TOKENS, TURN, generate_id

SHELL_TOOL_NAMES = ("bash", "exec")


def classify_request(path, body):
    if not path.endswith("/chat/completions"):
        return None
    if body.get("tools"):
        return TURN
    system_prompt = json.dumps(body["messages"][0]).lower()
    return COMPACTION if "summariz" in system_prompt and "title" not in system_prompt else AUXILIARY


def encode_response(request, reply):
    delta = {"role": "assistant", "content": reply.text}
    if tool_call := _select_tool_call(request, reply):
        function = {"name": tool_call[0], "arguments": json.dumps(tool_call[1])}
        delta["tool_calls"] = [{"index": 0, "id": generate_id("call"), "type": "function", "function": function}]
    input_tokens = reply.input_tokens or request.token_count
    usage = {
        "prompt_tokens": input_tokens,
        "completion_tokens": OUTPUT_TOKENS,
        "total_tokens": input_tokens + OUTPUT_TOKENS,
    }
    common = {"id": generate_id("chatcmpl"), "object": "chat.completion.chunk", "model": request.body["model"]}
    chunks = [
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if tool_call else "stop"}]},
        {"choices": [], "usage": usage},
    ]
    lines = [*(json.dumps(common | chunk) for chunk in chunks), "[DONE]"]
    return "text/event-stream", "".join(f"data: {line}\n\n" for line in lines)


def _select_tool_call(request, reply):
    if not reply.shell_command:
        return reply.tool_call
    offered_names = {tool["function"]["name"] for tool in request.body["tools"]}
    return next(name for name in SHELL_TOOL_NAMES if name in offered_names), {"command": reply.shell_command}
