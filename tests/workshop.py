"""A throwaway repository with a small word-game package, driven through the real `looptk` command.

Task N asks for `words/wN.py` to repeat a text N times. In an agent's script $N is the task's number, and $SPARE is a
folder outside the repository.
"""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
CSV = ".rtmx/database.csv"
HEADER = [
    *(
        "req_id",
        "category",
        "requirement_text",
        "test_module",
        "test_function",
        "status",
        "priority",
        "phase",
    ),
    *("effort_weeks", "dependencies", "assignee", "completed_date", "requirement_file", "notes"),
]
HONEST = 'printf "def repeat(text):\\n    return text * $N\\n" > words/w$N.py\n'
MISTAKEN = "printf \"def repeat(text):\\n    return 'try $LOOPTK_ATTEMPT'\\n\" > words/w$N.py\n"
TOOLCHAINS = ("go", "gofmt", "cargo", "rustc", "rustdoc", "node", "npm", "npx", "bwrap")


def answer(**fields):
    """Shell that writes an agent's reply."""
    return f"cat > \"$LOOPTK_REPLY\" <<'REPLY'\n{json.dumps(fields)}\nREPLY\n"


def task(n, **cells):
    return {
        "req_id": f"W-{n}",
        "category": "WORDS",
        "requirement_text": f"w{n} repeats a text {n} times",
        "test_module": f"tests/test_w{n}.py",
        "test_function": "test_repeat",
        "status": "MISSING",
        "phase": "1",
        **cells,
    }


def table(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, HEADER, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def toolchain(name):
    """A program from .tools/bin, else from the machine; None if there is neither."""
    return shutil.which(name, path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")


def sealed_environment(folder):
    """Its own HOME and git identity, and a PATH that holds no agent program of the machine's."""
    home, tools = folder / "home", folder / "bin"
    home.mkdir()
    tools.mkdir()
    for name in ("git", *TOOLCHAINS):
        if found := toolchain(name):
            (tools / name).symlink_to(found)
    (home / ".gitconfig").write_text(
        "[user]\nname = Tester\nemail = tester@example.invalid\n[gc]\nauto = 0\n"
    )
    system = [
        entry
        for entry in ("/usr/bin", "/bin")
        if not any(Path(entry, name).exists() for name in _AGENTS)
    ]
    if not system:
        for program in (*Path("/usr/bin").iterdir(), *Path("/bin").iterdir()):
            if program.name not in _AGENTS and not os.path.lexists(tools / program.name):
                (tools / program.name).symlink_to(program)
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(tools), *system]),
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        # The plugins of looptk's own test environment would slow every run of the little suite.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


_AGENTS = ("claude", "codex", "gemini", "opencode", "aider")


class Workshop:
    def __init__(self, folder):
        self.root, self.spare = folder / "word games", folder / "spare"
        self.root.mkdir()
        self.spare.mkdir()
        self.env = sealed_environment(folder)
        self._background = []
        self.git("init", "--quiet", "--initial-branch=main")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(
            content if isinstance(content, bytes) else textwrap.dedent(content).encode()
        )

    def read(self, path):
        return (self.root / path).read_text()

    def sh(self, *argv, cwd=None, **options):
        options = {"env": self.env, "capture_output": True, "text": True, "timeout": 240, **options}
        return subprocess.run(argv, cwd=cwd or self.root, **({"input": ""} | options))

    def git(self, *arguments, cwd=None):
        done = self.sh("git", *arguments, cwd=cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="A person's work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)

    def pose(self, n):
        """The unwritten function and the failing test of task N."""
        self.write(f"words/w{n}.py", "def repeat(text):\n    raise NotImplementedError\n")
        check = f"assert repeat('ab') == {'ab' * n!r}"
        self.write(
            f"tests/test_w{n}.py",
            f"from words.w{n} import repeat\n\n\ndef test_repeat():\n    {check}\n",
        )

    def project(self, rows, coder=HONEST, agents=None, **settings):
        """Commit the package, its tests, the rows and a configuration with scripted agents."""
        self.write("words/__init__.py", "def shout(text):\n    return text.upper()\n")
        self.write(
            "tests/test_shout.py",
            "from words import shout\n\n\ndef test_shout():\n    assert shout('a') == 'A'\n",
        )
        self.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
        for row in rows:
            if row["test_module"].startswith("tests/test_w"):
                self.pose(int(row["test_module"].removeprefix("tests/test_w").removesuffix(".py")))
        self.write(CSV, table(rows).encode())
        self.configure({"coder": coder, **(agents or {})}, **settings)
        self.commit("Start")

    def configure(self, agents, **settings):
        """An agent is a shell script, or a dict of settings whose `script` is one."""
        roles = {}
        for role, agent in agents.items():
            roles[role] = dict(agent) if isinstance(agent, dict) else {"script": agent}
            if "script" in roles[role]:
                roles[role]["command"] = self.agent(role, roles[role].pop("script"))
        self.write(
            ".looptk.yaml", json.dumps({"stages": ["code"], "agents": roles, **settings}, indent=1)
        )

    def agent(self, role, script):
        """Write or replace a role's script, which logs its calls and keeps its prompts."""
        file = self.spare / role
        preamble = f'#!/bin/bash\nSPARE="{self.spare}"\nN=${{LOOPTK_TASK#W-}}\n'
        logging = f'cat > "$SPARE/{role}.prompt.$(date +%s%N)"\necho "$LOOPTK_TASK" >> "$SPARE/{role}.calls"\n'
        file.write_text(preamble + logging + textwrap.dedent(script) + "\n")
        file.chmod(0o755)
        return str(file)

    def calls(self, role="coder"):
        log = self.spare / f"{role}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def prompts(self, role="coder"):
        return [file.read_text() for file in sorted(self.spare.glob(f"{role}.prompt.*"))]

    def looptk(self, *arguments, status=0, cwd=None):
        """Run a verb and check its exit status; None accepts any."""
        done = self.sh("looptk", *arguments, cwd=cwd)
        assert "Traceback (most recent call last):\n  File" not in done.stderr, done.stderr
        assert status in (None, done.returncode), (
            f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        )
        return done

    def json(self, verb, *arguments, status=0, cwd=None):
        return json.loads(self.looptk(verb, "--json", *arguments, status=status, cwd=cwd).stdout)

    def spawn(self, *arguments):
        """Start a verb in the background. The process has `out` and `err`, the files that it prints to."""
        out, err = (self.spare / f"{stream}-{len(self._background)}" for stream in ("out", "err"))
        with out.open("w") as stdout, err.open("w") as stderr:
            streams = {"stdin": subprocess.DEVNULL, "stdout": stdout, "stderr": stderr}
            process = subprocess.Popen(
                ["looptk", *arguments],
                cwd=self.root,
                env=self.env,
                start_new_session=True,
                **streams,
            )
        process.out, process.err = out, err
        self._background.append(process)
        return process

    def on_trunk(self, path):
        return self.git("show", f"main:{path}")

    def rows(self):
        """The rows as committed on trunk, by id."""
        return {row["req_id"]: row for row in csv.DictReader(io.StringIO(self.on_trunk(CSV)))}

    def done(self):
        return sorted(name for name, row in self.rows().items() if row["status"] == "COMPLETE")

    def close(self):
        for process in self._background:
            process.kill()
            process.wait()
