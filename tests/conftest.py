import pytest
from hypothesis import settings
from team import Team

from crashing import Launcher
from inspecting import Inspector
from workshop import Workshop

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=100
)
settings.load_profile("seeded")


@pytest.fixture
def shop(tmp_path, tmp_path_factory, request):
    workshop = Workshop(tmp_path)
    # Compiling Go's standard library takes longer than all the tests that use it.
    cache = getattr(request.config, "cache", None)
    go_cache = cache.mkdir("go") if cache else tmp_path_factory.getbasetemp() / "go"
    workshop.env["GOCACHE"] = str(go_cache)
    yield workshop
    workshop.close()


@pytest.fixture
def team(shop):
    made = Team(shop)
    yield made
    made.close()


@pytest.fixture
def hub(team):
    """The stand-in for GitHub, with the real gh pointed at it."""
    return team.use_the_stand_in()


@pytest.fixture(scope="class")
def class_shop(tmp_path_factory):
    """One repository for a class whose tests each look at another side of one costly run."""
    workshop = Workshop(tmp_path_factory.mktemp("shared"))
    yield workshop
    workshop.close()


@pytest.fixture(scope="module")
def launcher():
    server = Launcher()
    yield server
    server.close()


@pytest.fixture
def inspect(tmp_path):
    return Inspector(tmp_path)
