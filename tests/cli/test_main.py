import subprocess
import sys


def test_help_loads_no_heavy_library():
    code = "import sys, neuroopt.cli.main as m; m.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"deap", "matplotlib", "numba", "pandas", "pyswarms", "scipy", "sklearn", "torch"}
    assert heavy.isdisjoint(loaded)


def test_a_mistake_is_one_line_and_a_failing_status(cli):
    status, out, err = cli("list", "randon")
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert "Did you mean 'random'?" in err


def test_no_command_shows_the_help(cli):
    status, out, _ = cli()
    assert status == 2
    assert "list" in out
