"""Strangers' plugins, found through real entry points."""

import sys

import pytest

from neuroopt import NeurooptError, resolve
from neuroopt.registry import installed

PLUGIN = """
import neuroopt

class Mine:
    "An optimizer of my own."
    def minimize(self, objective, rng): ...

@neuroopt.hookimpl
def {hook}():
    return {offer}
"""


def source(offer="{'mine': Mine}", hook="neuroopt_optimizers"):
    return PLUGIN.format(offer=offer, hook=hook)


@pytest.fixture
def install(tmp_path, monkeypatch):
    def write_package(name, code, requires="neuroopt"):
        (tmp_path / f"{name}.py").write_text(code)
        info = tmp_path / f"{name}-2.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: 2.0\nRequires-Dist: {requires}\n")
        (info / "entry_points.txt").write_text(f"[neuroopt]\n{name} = {name}\n")
        monkeypatch.syspath_prepend(tmp_path)
        sys.modules.pop(name, None)
        installed.cache_clear()

    yield write_package
    installed.cache_clear()


def test_the_bundled_plugins_all_load():
    assert installed().failures == installed().clashes() == []
    assert {"ga", "de", "pso", "aco", "random"} <= {e.name for e in installed().entries}


def test_a_stranger_is_listed_with_its_origin(install, cli):
    install("stranger", source())
    assert type(resolve("optimizer", "mine")).__name__ == "Mine"
    assert "mine: An optimizer of my own. [stranger 2.0" in cli("list", "optimizers").out


@pytest.mark.parametrize(
    ("code", "requires", "cause"),
    [
        ("import no_such_module", "neuroopt", "no_such_module"),
        ("raise SystemExit(3)", "neuroopt", "SystemExit"),
        ("def broken(", "neuroopt", "SyntaxError"),
        ("", "neuroopt", "registers nothing"),
        (source(hook="neuroopt_optimisers"), "neuroopt", "unknown hook 'neuroopt_optimisers'"),
        (source("1 / 0"), "neuroopt", "ZeroDivisionError"),
        (source("[Mine]"), "neuroopt", "must return a dict"),
        (source("{'a:b': Mine}"), "neuroopt", "'a:b' must be"),
        (source("{'mine': int}"), "neuroopt", "no method minimize"),
        (source(), "neuroopt>=99", "written for neuroopt>=99"),
    ],
)
def test_a_broken_plugin_is_named_and_the_rest_works(install, cli, code, requires, cause):
    install("broken", code, requires)
    install("sound", source("{'sound': Mine}"))
    status, out, err = cli("list")
    assert status == 0
    assert "'broken' from broken 2.0" in err
    assert cause in err
    assert "sound:" in out
    assert "random:" in out
    with pytest.raises(NeurooptError, match=r"(?s)unknown optimizer 'mine'.*'broken'"):
        resolve("optimizer", "mine")


def test_a_clash_between_strangers_must_be_settled_by_name(install, cli):
    install("first", source())
    install("second", source())
    with pytest.raises(NeurooptError, match=r"'first.mine' .* or 'second.mine'"):
        resolve("optimizer", "mine")
    assert type(resolve("optimizer", "second.mine")).__module__ == "second"
    assert "several plugins" in cli("list").err


def test_a_stranger_cannot_take_a_bundled_name(install):
    install("aaa", source("{'random': Mine}"))
    with pytest.warns(UserWarning, match="aaa.random"):
        assert type(resolve("optimizer", "random")).__name__ == "RandomSearch"


COMMANDS = """
import neuroopt

class Greet:
    "Greet 100% of people."
    def add_arguments(self, parser): parser.add_argument("name")
    def run(self, args): print("hello", args.name)

class Broken:
    def run(self, args): ...

@neuroopt.hookimpl
def neuroopt_commands():
    return {"greet": Greet, "list": Greet, "broken": Broken}
"""


def test_a_plugin_adds_commands_and_displaces_none(install, cli):
    install("polite", COMMANDS)
    status, out, err = cli("greet", "you")
    assert (status, out) == (0, "hello you\n")
    assert "'broken' from polite is broken" in err
    assert "population_size=50" in cli("list", "random").out
    assert "Greet 100% of people." in cli("--help").out
