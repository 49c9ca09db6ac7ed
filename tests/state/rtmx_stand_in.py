"""The claim and release tools of `rtmx mcp-server --stdio`, from its documented behaviour. Usage: MOOD LOG ..."""

import json
import signal
import sys
from pathlib import Path

mood, log, *rest = sys.argv[1:]
assert rest == ["mcp-server", "--stdio"]
folder = Path("elsewhere" if mood == "elsewhere" else ".rtmx", "claims")
folder.mkdir(parents=True, exist_ok=True)
print("log " * 50_000, file=sys.stderr, flush=True)


def tool(name, req_id, agent_id):
    file = folder / f"{req_id}.json"
    if mood == "no database":
        return "failed to load database: no such file"
    if name == "claim":
        owner = "rival" if mood == "outrun" else agent_id
        claim = {
            "req_id": req_id,
            "agent_id": owner,
            "claimed_at": "2026-01-02T03:04:05.678901234Z",
        }
        if not (taken := file.exists()):
            file.write_text(json.dumps(claim))
        return f"{req_id} already claimed" if taken or mood == "outrun" else claim
    if not file.exists():
        return f"{req_id} is not claimed"
    if (holder := json.loads(file.read_text())["agent_id"]) != agent_id:
        return f"{req_id} is claimed by {holder}, not {agent_id}"
    file.unlink()
    return {"agent_id": agent_id, "released": req_id}


for request in map(json.loads, sys.stdin):
    if request["method"] == "notifications/initialized":
        continue
    result = {"capabilities": {"tools": {}}, "protocolVersion": "2024-11-05"}
    if request["method"] == "tools/call":
        if mood == "dies":
            sys.exit(1)
        if mood == "hangs":
            signal.pause()
        name, arguments = request["params"]["name"], request["params"]["arguments"]
        with open(log, "a") as calls:
            print(name, *arguments.values(), file=calls)
        answer = tool(name, **arguments)
        if mood == "dies late":
            sys.exit(1)
        failed = isinstance(answer, str)
        result = {"content": [{"type": "text", "text": answer if failed else json.dumps(answer)}]}
        result |= {"isError": True} if failed else {}
    reply = json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": result})
    print("Usage: rtmx" if mood == "babbles" else reply, flush=True)
