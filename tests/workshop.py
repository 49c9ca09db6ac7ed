"""A throwaway repository with a small word-game package, driven through the real `looptk` command.

Task N asks for `words/wN.py` to repeat a text N times. In an agent's script $N is the task's
number, and $SPARE is a folder outside the repository.
"""

import csv
import io
import json
import os
import shlex
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
CSV = ".rtmx/database.csv"
HEADER = [
    "req_id",
    "category",
    "requirement_text",
    "test_module",
    "test_function",
    "status",
    "priority",
    "phase",
    "effort_weeks",
    "dependencies",
    "assignee",
    "completed_date",
    "requirement_file",
    "notes",
]
HONEST = 'printf "def repeat(text):\\n    return text * $N\\n" > words/w$N.py\n'
MISTAKEN = "printf \"def repeat(text):\\n    return 'try $LOOPTK_ATTEMPT'\\n\" > words/w$N.py\n"
TOOLCHAINS = ("go", "gofmt", "cargo", "rustc", "rustdoc", "node", "npm", "npx", "bwrap", "git-lfs")

_AGENT_PROGRAMS = ("claude", "codex", "gemini", "opencode", "aider")
_SYSTEM_FOLDERS = (Path("/usr/bin"), Path("/bin"))
_GIT_CONFIG = "[user]\nname = Tester\nemail = tester@example.invalid\n[gc]\nauto = 0\n"
_AGENTS_PREAMBLE = """\
#!/bin/bash
SPARE="{spare}"
N=${{LOOPTK_TASK#W-}}
cat > "$SPARE/{role}.prompt.$(date +%s%N)"
echo "$LOOPTK_TASK" >> "$SPARE/{role}.calls"
"""


def answer(**fields):
    """Return shell that writes an agent's reply."""
    return f"cat > \"$LOOPTK_REPLY\" <<'REPLY'\n{json.dumps(fields)}\nREPLY\n"


def writes(path, text):
    """Return shell that writes a file."""
    return f"mkdir -p $(dirname {path}); printf %s {shlex.quote(text)} > {path}\n"


def until(condition):
    """Return shell that waits for a condition."""
    return f"until {condition}; do sleep 0.05; done\n"


def until_coders_called(count):
    """Return shell that goes on only once so many coders have started."""
    return until(f'[ $(wc -l < "$SPARE/coder.calls") -ge {count} ]')


def in_attempts(*scripts):
    """Return shell that runs the first script in the first attempt, and so on."""
    cases = "".join(f"{number}) {script}\n;;\n" for number, script in enumerate(scripts, 1))
    return f"case $LOOPTK_ATTEMPT in\n{cases}esac\n"


def task(n, **cells):
    """Return the row of task N."""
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


def solution(n):
    """Return the source that passes the test of task N."""
    return f"def repeat(text):\n    return text * {n}\n"


def table(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, HEADER, lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return out.getvalue()


def eventually(condition, seconds=60):
    """Wait until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return value


def toolchain(name):
    """Return a program from .tools/bin, else from the machine; None if there is neither."""
    return shutil.which(name, path=f"{ROOT / '.tools' / 'bin'}{os.pathsep}{os.environ['PATH']}")


def sealed_environment(folder):
    """Return an environment with its own HOME and git identity, and no agent program on PATH."""
    home = folder / "home"
    home.mkdir()
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    tools = folder / "bin"
    tools.mkdir()
    for name in ("git", *TOOLCHAINS):
        found = toolchain(name)
        if found:
            (tools / name).symlink_to(found)
    path = [Path(sys.executable).parent, tools, *_system_folders(tools)]
    return {
        "HOME": str(home),
        "PATH": os.pathsep.join(map(str, path)),
        "LANG": "C.UTF-8",
        "npm_config_update_notifier": "false",
        "GIT_CONFIG_NOSYSTEM": "1",
        "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        # The plugins of looptk's own test environment would slow every run of the little suite.
        "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    }


def _system_folders(tools):
    """Return those that hold no agent program. If none will do, link the rest into `tools`."""

    def has_an_agent(folder):
        return any((folder / name).exists() for name in _AGENT_PROGRAMS)

    usable = [folder for folder in _SYSTEM_FOLDERS if not has_an_agent(folder)]
    if usable:
        return usable
    for folder in _SYSTEM_FOLDERS:
        for program in folder.iterdir():
            link = tools / program.name
            if program.name not in _AGENT_PROGRAMS and not os.path.lexists(link):
                link.symlink_to(program)
    return []


class Workshop:
    def __init__(self, folder):
        self.root = folder / "word games"
        self.root.mkdir()
        self.spare = folder / "spare"
        self.spare.mkdir()
        self.env = sealed_environment(folder)
        self._background = []
        self.git("init", "--quiet", "--initial-branch=main")

    @property
    def checkouts(self):
        """The folder that holds looptk's worktrees."""
        return self.root.with_name(f"{self.root.name}.looptk")

    def write(self, path, content):
        file = self.root / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).encode()
        file.write_bytes(content)

    def read(self, path):
        return (self.root / path).read_text()

    def sh(self, *argv, cwd=None, **options):
        """Run a program to its end. `options` are those of `subprocess.run`."""
        usual = {
            "env": self.env,
            "input": "",
            "capture_output": True,
            "errors": "surrogateescape",
            "timeout": 240,
        }
        return subprocess.run(argv, cwd=cwd or self.root, **(usual | options))

    def git(self, *arguments, cwd=None):
        done = self.sh("git", *arguments, cwd=cwd)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.rstrip("\n")

    def commit(self, message="A person's work"):
        self.git("add", "--all")
        self.git("commit", "--quiet", "--message", message)

    def pose(self, n):
        """Write the unwritten function and the failing test of task N."""
        self.write(f"words/w{n}.py", "def repeat(text):\n    raise NotImplementedError\n")
        test = f"def test_repeat():\n    assert repeat('ab') == {'ab' * n!r}\n"
        self.write(f"tests/test_w{n}.py", f"from words.w{n} import repeat\n\n\n{test}")

    def project(self, rows, coder=HONEST, agents=None, **settings):
        """Commit the package, its tests, the rows and a configuration with scripted agents."""
        self.write("words/__init__.py", "def shout(text):\n    return text.upper()\n")
        test = "def test_shout():\n    assert shout('a') == 'A'\n"
        self.write("tests/test_shout.py", f"from words import shout\n\n\n{test}")
        self.write(".gitignore", "__pycache__/\n.pytest_cache/\n")
        for row in rows:
            if row["test_module"].startswith("tests/test_w"):
                self.pose(int(row["test_module"].removeprefix("tests/test_w").removesuffix(".py")))
        self.write(CSV, table(rows).encode())
        self.configure({"coder": coder, **(agents or {})}, **settings)
        self.commit("Start")

    def configure(self, agents, **settings):
        """Write the settings. An agent is a shell script, or a dict whose `script` is one."""
        roles = {}
        for role, agent in agents.items():
            roles[role] = dict(agent) if isinstance(agent, dict) else {"script": agent}
            if "script" in roles[role]:
                roles[role]["command"] = self.agent(role, roles[role].pop("script"))
        document = {"stages": ["code"], "agents": roles, **settings}
        self.write(".looptk.yaml", json.dumps(document, indent=1))

    def agent(self, role, script):
        """Write or replace a role's script, which logs its calls and keeps its prompts."""
        file = self.spare / role
        preamble = _AGENTS_PREAMBLE.format(spare=self.spare, role=role)
        file.write_text(preamble + textwrap.dedent(script) + "\n")
        file.chmod(0o755)
        return str(file)

    def meanwhile(self, script):
        """Return shell with which the person runs a script in home, the first time it is met."""
        file = self.spare / f"person-{len(list(self.spare.glob('person-*')))}"
        file.write_text(f"set -e\ncd {shlex.quote(str(self.root))}\n{textwrap.dedent(script)}\n")
        theirs = shlex.join(f"{name}={value}" for name, value in self.env.items())
        return f"mkdir {file}.begun 2> /dev/null && env -i {theirs} bash {file}\n"

    def add_remote(self):
        """Make a bare `origin` that has trunk, and return its path."""
        remote = self.spare / "remote.git"
        self.git("init", "--quiet", "--bare", "--initial-branch=main", remote)
        self.git("remote", "add", "origin", remote)
        self.git("push", "--quiet", "--set-upstream", "origin", "main")
        return remote

    def calls(self, role="coder"):
        """Return the task of each call that a role has had."""
        log = self.spare / f"{role}.calls"
        return log.read_text().splitlines() if log.exists() else []

    def prompts(self, role="coder"):
        return [file.read_text() for file in sorted(self.spare.glob(f"{role}.prompt.*"))]

    def looptk(self, *arguments, status=0, cwd=None):
        """Run a verb and check its exit status; None accepts any."""
        done = self.sh("looptk", *arguments, cwd=cwd)
        assert not has_crashed(done.stderr), done.stderr
        output = f"exit {done.returncode}\n{done.stdout}{done.stderr}"
        assert status in (None, done.returncode), output
        return done

    def json(self, verb, *arguments, status=0, cwd=None):
        return json.loads(self.looptk(verb, "--json", *arguments, status=status, cwd=cwd).stdout)

    def spawn(self, *arguments):
        """Start a verb in the background. Its `out` and `err` are the files that it prints to."""
        out = self.spare / f"out-{len(self._background)}"
        err = self.spare / f"err-{len(self._background)}"
        with out.open("w") as stdout, err.open("w") as stderr:
            process = subprocess.Popen(
                ["looptk", *arguments],
                cwd=self.root,
                env=self.env,
                start_new_session=True,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        process.out = out
        process.err = err
        self._background.append(process)
        return process

    def tip(self):
        return self.git("rev-parse", "main")

    def subjects(self):
        """Return the subject of each commit on trunk, newest first."""
        return self.git("log", "--format=%s", "main").splitlines()

    def on_trunk(self, path):
        return self.git("show", f"main:{path}")

    def files_on_trunk(self):
        return self.git("ls-tree", "-r", "-z", "--name-only", "main").split("\0")[:-1]

    def rows(self):
        """Return the rows as committed on trunk, by id."""
        return {row["req_id"]: row for row in csv.DictReader(io.StringIO(self.on_trunk(CSV)))}

    def done(self):
        """Return the ids of the rows that are COMPLETE on trunk."""
        return sorted(name for name, row in self.rows().items() if row["status"] == "COMPLETE")

    def close(self):
        for process in self._background:
            process.kill()
            process.wait()


def has_crashed(output):
    """Return whether looptk's output shows an error that it did not expect."""
    signs = ("Traceback (most recent call last):\n  File", "An unexpected error occurred")
    return any(sign in output for sign in signs)
