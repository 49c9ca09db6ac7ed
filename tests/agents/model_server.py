"""A scripted model on loopback that speaks the Anthropic, OpenAI (Responses and Chat) and Gemini APIs.

Each answer is 100 fresh input tokens, 20 read from a cache and 7 of output.
"""

import json
import threading
import uuid
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Shell:
    command: str


@dataclass
class Use:
    """A call of any tool, in the Anthropic API only."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Refuse:
    status: int
    message: str = "Scripted."
    fields: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)


class ModelServer(ThreadingHTTPServer):
    """A step of `script` is a text, a Shell, a Refuse or a function that returns one. The last step repeats."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.requests, self.headers = ["Done."], [], []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A program that is stopped hangs up in the middle of an answer."""


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(200, json.dumps({"object": "list", "data": [{"id": "scripted"}], "models": []}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path, script = self.path.partition("?")[0], self.server.script
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if not api:
            return self._send(404, "{}")
        self.server.requests.append(request)
        self.server.headers.append(str(self.headers))
        step = script.pop(0) if len(script) > 1 else script[0]
        step = step() if callable(step) else step
        if isinstance(step, Refuse):
            error = {
                "type": "error",
                "message": step.message,
                **({"code": step.status} if api is _gemini else {}),
            }
            body = json.dumps({"type": "error", "error": error | step.fields})
            return self._send(step.status, body, {"retry-after-ms": "1"} | step.headers)
        stream = "".join(
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in api(request, step, uuid.uuid4().hex)
        )
        return self._send(
            200, stream + "data: [DONE]\n\n" * (api is _chat), {"Content-Type": "text/event-stream"}
        )

    def _send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(body),
            **(headers or {}),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body.encode())


def _anthropic(request, step, name):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 20, "output_tokens": 1}
    message = {
        "id": f"msg_{name}",
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
    }
    if isinstance(step, Shell):
        step = Use("Bash", {"command": step.command})
    if isinstance(step, Use):
        block, stop = (
            {"type": "tool_use", "id": f"toolu_{name}", "name": step.tool, "input": {}},
            "tool_use",
        )
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, stop, delta = (
            {"type": "text", "text": ""},
            "end_turn",
            {"type": "text_delta", "text": step},
        )
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}}
    yield {"type": "message_stop"}


def _responses(request, step, name):
    if isinstance(step, Shell):
        arguments = json.dumps({"cmd": step.command, "login": False})
        item = {
            "type": "function_call",
            "call_id": name,
            "name": "exec_command",
            "arguments": arguments,
        }
    else:
        item = {
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": step}],
        }
    usage = {"input_tokens": 120, "input_tokens_details": {"cached_tokens": 20}, "output_tokens": 7}
    yield {"type": "response.created", "response": {"id": name}}
    yield {"type": "response.output_item.done", "item": item}
    yield {
        "type": "response.completed",
        "response": {"id": name, "usage": {**usage, "total_tokens": 127}},
    }


def _chat(request, step, name):
    if isinstance(step, Shell):
        function = {
            "name": "bash",
            "arguments": json.dumps({"command": step.command, "description": "Work"}),
        }
        delta, stop = (
            {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]},
            "tool_calls",
        )
    else:
        delta, stop = {"content": step}, "stop"
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {
        "prompt_tokens": 120,
        "prompt_tokens_details": {"cached_tokens": 20},
        "completion_tokens": 7,
    }
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def _gemini(request, step, name):
    call = isinstance(step, Shell) and {
        "name": "run_shell_command",
        "args": {"command": step.command},
    }
    content = {"role": "model", "parts": [{"functionCall": call} if call else {"text": step}]}
    usage = {
        "promptTokenCount": 120,
        "cachedContentTokenCount": 20,
        "candidatesTokenCount": 7,
        "totalTokenCount": 127,
    }
    yield {"candidates": [{"content": content, "finishReason": "STOP"}], "usageMetadata": usage}


_APIS = {
    "/messages": _anthropic,
    "/responses": _responses,
    "/completions": _chat,
    ":streamGenerateContent": _gemini,
}
