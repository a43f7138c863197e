"""The Gemini API's `generateContent`, plain and streamed."""

import json

from tests.live.mock_server import AUXILIARY, COMPACTION, OUTPUT_TOKENS, TURN


def classify_request(path, body):
    if not path.endswith((":generateContent", ":streamGenerateContent")):
        return None
    if "<state_snapshot>" in json.dumps(body.get("systemInstruction")):
        return COMPACTION
    return TURN if body.get("tools") else AUXILIARY


def encode_response(request, reply):
    parts = [{"text": reply.text}] if reply.text else []
    tool_call = ("run_shell_command", {"command": reply.shell_command}) if reply.shell_command else reply.tool_call
    if tool_call:
        parts.append({"functionCall": {"name": tool_call[0], "args": tool_call[1]}})
    input_tokens = reply.input_tokens or request.token_count
    usage = {
        "promptTokenCount": input_tokens,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": input_tokens + OUTPUT_TOKENS,
    }
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    response = json.dumps({"candidates": [candidate], "usageMetadata": usage})
    if request.path.endswith(":streamGenerateContent"):
        return "text/event-stream", f"data: {response}\n\n"
    return "application/json", response
