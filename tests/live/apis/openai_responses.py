"""The OpenAI Responses API, streaming only."""

import json

from tests.live.mock_server import AUXILIARY, COMPACTION, OUTPUT_TOKENS, TURN, encode_event_stream, generate_id


def classify_request(path, body):
    if not path.endswith("/responses"):
        return None
    metadata = json.loads(body.get("client_metadata", {}).get("x-codex-turn-metadata", "{}"))
    kind = metadata.get("request_kind", TURN)
    # Codex generates a title with a turn whose output has a JSON schema.
    has_output_schema = "format" in (body.get("text") or {})
    return kind if kind in (TURN, COMPACTION) and not has_output_schema else AUXILIARY


def encode_response(request, reply):
    calls = []
    if reply.shell_command:
        calls.append(_build_shell_call(request, reply.shell_command))
    if reply.tool_call:
        calls.append(_build_function_call(*reply.tool_call))
    message = {
        "type": "message",
        "id": generate_id("msg"),
        "role": "assistant",
        "phase": "commentary" if calls else "final_answer",
        "content": [{"type": "output_text", "text": reply.text}],
    }
    items = [message, *calls] if reply.text else calls
    input_tokens = reply.input_tokens or request.token_count
    usage = {"input_tokens": input_tokens, "output_tokens": OUTPUT_TOKENS, "total_tokens": input_tokens + OUTPUT_TOKENS}
    response = {"id": generate_id("resp"), "model": request.body["model"]}
    return encode_event_stream(
        [
            {"type": "response.created", "response": response},
            *({"type": "response.output_item.done", "output_index": i, "item": item} for i, item in enumerate(items)),
            {"type": "response.completed", "response": response | {"status": "completed", "usage": usage}},
        ]
    )


def _build_shell_call(request, command):
    if '"name": "exec_command"' in request.text:
        return _build_function_call("exec_command", {"cmd": command})
    # In code mode, Codex offers one tool, whose input is JavaScript.
    script = f"text(await tools.exec_command({json.dumps({'cmd': command})}));"
    return {"type": "custom_tool_call", "call_id": generate_id("call"), "name": "exec", "input": script}


def _build_function_call(name, arguments):
    """`name` may start with a namespace and a dot."""
    namespace, _, name = name.rpartition(".")
    call = {"type": "function_call", "call_id": generate_id("call"), "name": name, "arguments": json.dumps(arguments)}
    return call | {"namespace": namespace} if namespace else call
