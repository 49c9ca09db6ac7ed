"""A scripted model on loopback. It speaks the APIs of Anthropic, OpenAI (two) and Gemini.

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
    """Answers each request with the next step of `script`. The last step repeats.

    A step is a text, a Shell, a Use, a Refuse, or a function that returns one.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script = ["Done."]
        self.requests = []
        self.headers = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A program that is stopped hangs up in the middle of an answer."""

    def next_step(self):
        step = self.script[0]
        if len(self.script) > 1:
            del self.script[0]
        return step() if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self._send(200, json.dumps({"object": "list", "data": [{"id": "scripted"}], "models": []}))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        api = next((api for end, api in _APIS.items() if path.endswith(end)), None)
        if not api:
            self._send(404, "{}")
            return
        self.server.requests.append(request)
        self.server.headers.append(str(self.headers))
        step = self.server.next_step()
        if isinstance(step, Refuse):
            self._refuse(api, step)
        else:
            self._stream(api, api(request, step, uuid.uuid4().hex))

    def _refuse(self, api, step):
        error = {"type": "error", "message": step.message}
        if api is _gemini:
            error["code"] = step.status
        body = json.dumps({"type": "error", "error": error | step.fields})
        self._send(step.status, body, {"retry-after-ms": "1"} | step.headers)

    def _stream(self, api, events):
        body = ""
        for event in events:
            if "type" in event:
                body += f"event: {event['type']}\n"
            body += f"data: {json.dumps(event)}\n\n"
        if api is _chat:
            body += "data: [DONE]\n\n"
        self._send(200, body, {"Content-Type": "text/event-stream"})

    def _send(self, status, body, headers=None):
        self.send_response(status)
        usual = {"Content-Type": "application/json", "Content-Length": len(body)}
        for name, value in (usual | (headers or {})).items():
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
        block = {"type": "tool_use", "id": f"toolu_{name}", "name": step.tool, "input": {}}
        stop = "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block = {"type": "text", "text": ""}
        stop = "end_turn"
        delta = {"type": "text_delta", "text": step}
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
        delta = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
        stop = "tool_calls"
    else:
        delta = {"content": step}
        stop = "stop"
    chunk = {"id": name, "object": "chat.completion.chunk", "created": 1, "model": request["model"]}
    usage = {
        "prompt_tokens": 120,
        "prompt_tokens_details": {"cached_tokens": 20},
        "completion_tokens": 7,
    }
    yield {**chunk, "choices": [{"index": 0, "delta": {"role": "assistant", **delta}}]}
    yield {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": stop}], "usage": usage}


def _gemini(request, step, name):
    if isinstance(step, Shell):
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": step.command}}}
    else:
        part = {"text": step}
    content = {"role": "model", "parts": [part]}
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
