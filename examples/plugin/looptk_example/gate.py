"""A gate that refuses one word in the changed files, and doubts another."""

from looptk.plugins import Doubt, Gate, GateRequest, GateResult, Objection


class Words(Gate):
    def judge(self, request: GateRequest) -> GateResult:
        refused = request.options.get("refuse", "DO NOT MERGE")
        doubted = request.options.get("doubt", "TODO")
        objections = []
        doubts = []
        for change in request.changes:
            content = request.read(request.candidate, change.path) or b""
            for number, line in enumerate(content.decode(errors="replace").splitlines(), 1):
                if refused in line:
                    summary = f"{change.path}:{number} says {refused}. Take that out."
                    objections.append(Objection("words", summary, path=change.path))
                if doubted in line:
                    doubts.append(Doubt("words", f"it says {doubted}", change.path, number))
        return GateResult(objections, doubts)
