"""The claim and release tools of `rtmx mcp-server --stdio`, from its documented behaviour.

Usage: MOOD LOG mcp-server --stdio
"""

import json
import signal
import sys
from pathlib import Path

MOOD, LOG, *REST = sys.argv[1:]
FOLDER = Path("elsewhere" if MOOD == "elsewhere" else ".rtmx", "claims")


class Refusal(Exception):
    pass


def claim(req_id, agent_id):
    file = FOLDER / f"{req_id}.json"
    facts = {"req_id": req_id, "agent_id": agent_id, "claimed_at": "2026-01-02T03:04:05.678901234Z"}
    if MOOD == "outrun" and not file.exists():
        file.write_text(json.dumps({**facts, "agent_id": "rival"}))
    if file.exists():
        raise Refusal(f"{req_id} already claimed")
    file.write_text(json.dumps(facts))
    return facts


def release(req_id, agent_id):
    file = FOLDER / f"{req_id}.json"
    if not file.exists():
        raise Refusal(f"{req_id} is not claimed")
    holder = json.loads(file.read_text())["agent_id"]
    if holder != agent_id:
        raise Refusal(f"{req_id} is claimed by {holder}, not {agent_id}")
    file.unlink()
    return {"agent_id": agent_id, "released": req_id}


def call_tool(name, arguments):
    if MOOD == "dies":
        sys.exit(1)
    if MOOD == "hangs":
        signal.pause()
    with open(LOG, "a") as calls:
        print(name, *arguments.values(), file=calls)
    try:
        if MOOD == "no database":
            raise Refusal("failed to load database: no such file")
        tool = {"claim": claim, "release": release}[name]
        result = {"content": [{"type": "text", "text": json.dumps(tool(**arguments))}]}
    except Refusal as refusal:
        result = {"content": [{"type": "text", "text": str(refusal)}], "isError": True}
    if MOOD == "dies late":
        sys.exit(1)
    return result


def answer(request):
    if request["method"] == "initialize":
        greeting = {
            "capabilities": {"tools": {}},
            "protocolVersion": "1999-01-01" if MOOD == "ancient" else "2024-11-05",
            "serverInfo": {"name": "rtmx", "version": "1.0.0"},
        }
        return {"result": greeting}
    if request["method"] == "tools/call" and MOOD != "no tools":
        return {"result": call_tool(request["params"]["name"], request["params"]["arguments"])}
    return {"error": {"code": -32601, "message": "not found"}}


def main():
    assert REST == ["mcp-server", "--stdio"]
    FOLDER.mkdir(parents=True, exist_ok=True)
    # More than a pipe holds, so a client that does not drain stderr would hang.
    print("log " * 50_000, file=sys.stderr, flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        if request["method"] == "notifications/initialized":
            continue
        reply = json.dumps({"jsonrpc": "2.0", "id": request.get("id"), **answer(request)})
        print("Usage: rtmx" if MOOD == "babbles" else reply, flush=True)


if __name__ == "__main__":
    main()
