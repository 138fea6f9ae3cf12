"""The plugin, in pytest runs of a small project."""

import subprocess
import sys

import pytest
from merlin_conformance.backends import BACKENDS
from merlin_conformance.runs.selection import BACKEND_NAMES

pytest_plugins = ["pytester"]

PROJECT = """
import pytest

@pytest.mark.merlin_case("sums/small/holds")
def test_holds(merlin_backend):
    if merlin_backend.name == "pandas":
        pytest.skip("not applicable: pandas cannot hold this")

@pytest.mark.merlin_case("sums/large/fails")
def test_fails(merlin_backend):
    assert merlin_backend.name != "pandas"

@pytest.mark.parametrize("n", [1])
def test_unmarked(merlin_backend, n):
    pass

def test_no_case():
    pass
"""
BOTH = ["--merlin-backend", "arrow", "--merlin-backend", "pandas"]


@pytest.fixture
def run(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    pytester.makepyfile(test_project=PROJECT)

    def ran(*arguments, known=None):
        if known is not None:
            arguments += ("--merlin-known-failures", pytester.makefile(".toml", known=known))
        return pytester.runpytest("-p", "merlin_conformance.plugin", "--tb=short", *arguments)

    for name in ("arrow", "pandas"):  # Now, since an inner run unloads what it imports.
        assert BACKENDS[name].why_not() is None
    return ran


@pytest.mark.parametrize("workers", [[], ["-p", "xdist.plugin", "-n1"]])
def test_the_summary_has_each_outcome_by_area_and_backend(run, workers):
    result = run(*BOTH, *workers, known='"sums/gone" = "why"\n"own/project/unmarked/1" = "why"')
    result.assert_outcomes(passed=3, failed=4, skipped=1)
    result.stdout.fnmatch_lines(
        [
            "the known failure 'sums/gone' names no case",
            "area  arrow     pandas",
            "own   1 FAILED  1 FAILED",
            "sums  2 passed  1 n/a, 1 FAILED",
            "n/a (1): pandas cannot hold this",
            "FAILED: sums/large/fails on pandas",
        ]
    )


def test_a_known_failure_keeps_the_run_green_until_it_passes(run):
    result = run(*BOTH, known='[pandas]\n"sums/*/fails" = "too large"\n[cudf]\n"a/b" = "not run"')
    assert result.ret == 0
    result.stdout.fnmatch_lines(["sums  2 passed  1 n/a, 1 known"])
    result = run(*BOTH, known='"sums/*/fails" = "too large"')
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*XPASS*too large", "FAILED: sums/large/fails on arrow"])


def test_choosing_tests_neither_hides_nor_invents_a_stale_entry(run):
    assert run("-k", "no_case", known='"sums/large/fails" = "why"').ret == 0
    assert run("-k", "no_case", known='"sums/large/gone" = "why"').ret == 1


def test_areas_choose_among_cases_and_leave_other_tests_alone(run):
    run(*BOTH, "--merlin-area", "own").assert_outcomes(passed=3, deselected=4)
    result = run(*BOTH, "--merlin-area", "sum")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["there is no area 'sum'; this run has own, sums"])


def test_a_validator_without_cases_is_no_pass(run):
    result = run("--merlin-validator", f"'{sys.executable}'")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*add `--pyargs merlin_conformance`"])


@pytest.mark.parametrize(
    ("arguments", "known", "message"),
    [
        (["--merlin-backend", "cudf"], None, "the backend cudf cannot run: cudf cannot be imp"),
        (["--merlin-backend", "spark"], None, "invalid choice"),
        (["--merlin-validator", "./absent --fast"], None, "there is no program './absent'"),
        (["--merlin-validator", ""], None, "there is no program"),
        (["--merlin-validator", "'open"], None, "cannot be split"),
        (["--merlin-validator", "x", *BOTH], None, "not both"),
        (["--merlin-known-failures", "absent.toml"], None, "absent.toml cannot be read"),
        ([], "a/b = why", "cannot be read"),
        ([], '"a/b" = ""', "'a/b' needs a reason"),
        ([], '[panda]\n"a/b" = "why"', "[panda] is none of"),
    ],
)
def test_what_cannot_be_done_stops_the_run(run, monkeypatch, arguments, known, message):
    monkeypatch.setitem(sys.modules, "cudf", None)
    result = run(*arguments, known=known)
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert message in result.stderr.str()


def test_the_options_name_every_backend():
    assert tuple(BACKENDS) == BACKEND_NAMES


def test_other_projects_load_the_plugin_and_notice_nothing(tmp_path):
    (tmp_path / "test_theirs.py").write_text("""
import sys

def test_theirs(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("merlin_conformance.plugin")
    assert not {"merlin_schema", "numpy", "pyarrow"} & sys.modules.keys()
""")
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:hypothesispytest"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "merlin" not in result.stdout + result.stderr
