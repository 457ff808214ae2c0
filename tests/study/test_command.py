import pandas as pd
import pytest

from neuroopt.cli.main import build_parser
from neuroopt.study.specification.settings import OPTIONS

QUICK = ("--runs", 2, "--max-evals", 100, "--jobs", 0)


def test_the_demo(cli, in_folder, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    status, out, err = cli("compare", *QUICK)
    assert status == 0
    runs = pd.read_csv("results/runs.csv")
    assert list(runs.columns[:8]) == [
        *("dataset", "optimizer", "run", "n_evals", "n_iter", "seconds"),
        *("train_loss", "test_accuracy"),
    ]
    assert runs.dataset.unique().tolist() == ["xor", "iris", "cancer", "heart"]
    assert runs.optimizer.unique().tolist() == ["ga", "de", "pso", "aco", "random", "lbfgs"]
    xor = runs[runs.dataset == "xor"]
    assert xor.test_accuracy.tolist() == xor.train_accuracy.tolist()
    assert "48/48" in err
    assert "scored on its training rows" in out
    assert "random *" in out
    assert max(map(len, out.splitlines())) <= 80
    accuracy = runs.query("dataset == 'heart' and optimizer == 'de'").test_accuracy
    assert f"{accuracy.mean():.3f}±{accuracy.std():.3f}" in out.replace(" ", "").split("heart:")[1]
    assert (in_folder / "results/convergence.png").read_bytes().startswith(b"\x89PNG")
    assert "heart" in (in_folder / "results/report.html").read_text(encoding="utf-8")


def test_every_setting_is_a_flag():
    flags = vars(build_parser().parse_args(["compare"]))
    assert OPTIONS.keys() - flags.keys() == {"training_size"}  # which gathers as training_sizes


def test_flags_reach_the_study(cli, in_folder):
    flags = ("--data", "iris", "--optimizer", "random", "--no-baselines", "--no-report")
    flags += ("--hidden", "0", "--hidden", "3,2", "--no-biases", "--class-weight", "balanced")
    status, out, _ = cli("compare", *flags, "--split-counts", "120,30", *QUICK)
    assert status == 0
    assert "iris [hidden=0]: 2 runs of 100 evaluations, 12 weights" in out
    assert "iris [hidden=3,2]: 2 runs of 100 evaluations, 24 weights" in out
    assert "held-out balanced acc" in out


def test_a_failing_optimizer_sets_the_status_and_stays_in_the_table(cli, in_folder):
    (in_folder / "bad.py").write_text(
        "class Bad:\n    def minimize(self, objective, rng):\n        raise SystemExit('no luck')\n"
    )
    flags = ("--data", "xor", "--optimizer", "bad.py:Bad", "--no-report")
    for _ in ("computed", "resumed"):
        status, out, err = cli("compare", *flags, *QUICK)
        assert status == 1
        assert "2/2" in out
        assert "2 of 6 runs failed" in err
    assert pd.read_csv("results/runs.csv").error[0] == "SystemExit: no luck (bad.py, line 3)"


def test_a_folder_that_cannot_be_written_is_refused_before_training(cli, in_folder):
    (in_folder / "file").write_text("")
    status, _, err = cli("compare", "--data", "xor", "--out", "file/results", *QUICK)
    assert (status, err.count("\n")) == (1, 1)
    assert "file/results" in err


def test_names_stay_text(compare, sphere):
    study = compare(
        data={"source": sphere(), "name": "=1+1"},
        optimizers={"optimizer": "random", "name": "[bold]@x[/]"},
        progress=True,
    )
    assert study.runs.dataset[0] == "=1+1"
    row = pd.read_csv(study.folder / "runs.csv").iloc[0]
    assert (row.dataset, row.optimizer) == ("'=1+1", "[bold]@x[/]")


def test_a_malformed_scheduler_address_is_refused(cli, in_folder):
    pytest.importorskip("distributed")
    status, _, err = cli("compare", "--data", "xor", "--scheduler", "127.0.0.1:port")
    assert status == 1
    assert "cannot reach a Dask scheduler at 127.0.0.1:port" in err.splitlines()[-1]
