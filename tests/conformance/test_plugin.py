"""The plugin, in pytest runs of a small project."""

import subprocess
import sys
from importlib import import_module

import pytest

from merlin_conformance.backends import BACKENDS
from merlin_conformance.runs.selection import BACKEND_NAMES

pytestmark = pytest.mark.slow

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

    import_module("merlin_conformance.dataset")  # Now, since an inner run unloads what it imports.
    for name in ("arrow", "pandas"):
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
    result.stdout.fnmatch_lines(
        ["*XPASS*'sums/*/fails': too large", "FAILED: sums/large/fails on arrow"]
    )


def test_choosing_tests_neither_hides_nor_invents_a_stale_entry(run):
    assert run("-k", "no_case", known='"sums/large/fails" = "why"').ret == 0
    assert run("-k", "no_case", known='"sums/large/gone" = "why"').ret == 1


def test_areas_choose_among_cases_and_leave_other_tests_alone(run):
    run(*BOTH, "--merlin-area", "own").assert_outcomes(passed=3, deselected=4)
    result = run(*BOTH, "--merlin-area", "sum")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["there is no area 'sum'; this run has own, sums"])


@pytest.mark.parametrize(
    ("known", "hint"),
    [
        ('"sums/large/fail" = "why"', "did you mean 'sums/large/fails'?"),
        ('"sums/large" = "why"', "did you mean 'sums/large/*'?"),
        ('[pandas]\n"sums/once/fails" = "why"', "list it above the first section"),
    ],
)
def test_a_stale_entry_gets_a_hint(run, pytester, known, hint):
    pytester.makepyfile(
        test_once="import pytest\n@pytest.mark.merlin_case('sums/once/fails')\ndef test(): pass"
    )
    assert hint in run(*BOTH, known=known).stdout.str()


@pytest.mark.parametrize(
    ("arguments", "known", "message"),
    [
        ([*BOTH, "-k", "holds"], None, "on pandas"),
        ([*BOTH, "-k", "holds", "-p", "xdist.plugin", "-n1"], None, "on pandas"),
        ([*BOTH, "-k", "no_case"], None, "on arrow or on pandas; * `--pyargs merlin_conformance`"),
        (["--merlin-area", "sums", "-k", "no_case"], None, "in the area sums*"),
        (["-k", "holds and pandas"], None, "at all"),
        (["-k", "fails and pandas"], '"sums/large/*" = "why"', "at all"),
    ],
)
def test_a_run_in_which_nothing_passed_is_not_green(run, arguments, known, message):
    result = run(*arguments, known=known)
    assert result.ret == pytest.ExitCode.NO_TESTS_COLLECTED
    result.stdout.fnmatch_lines([f"The run fails, as no case passed {message}"])


def test_backends_in_addopts_leave_a_run_of_other_tests_green(run, pytester):
    pytester.makeini("[pytest]\naddopts = --merlin-backend pandas")
    assert run("-k", "no_case").ret == 0
    assert run("-k", "no_case or holds").ret == pytest.ExitCode.NO_TESTS_COLLECTED


@pytest.mark.parametrize("flag", ["--collect-only", "--setup-plan", "--fixtures-per-test"])
def test_a_listing_needs_no_case_to_pass(run, flag):
    assert run(*BOTH, flag).ret == 0


def test_a_projects_own_merlin_backend_is_left_alone(run, pytester):
    pytester.makepyfile(
        test_project="""
        import pytest

        @pytest.fixture
        def merlin_backend():
            return "mine"

        def test_fixture(merlin_backend):
            assert merlin_backend == "mine"

        @pytest.mark.parametrize("merlin_backend", ["triton", ["a"]])
        def test_parameter(merlin_backend):
            pass
        """
    )
    result = run()
    result.assert_outcomes(passed=3)
    assert "conformance" not in result.stdout.str()


def test_each_subclass_of_a_suite_runs_under_its_own_names(run, pytester):
    pytester.makepyfile(
        test_project="""
        import pytest
        from merlin_conformance import ReaderSuite

        class TestWhole(ReaderSuite):
            @pytest.fixture
            def open_table(self):
                return lambda table: table

        class Untyped(ReaderSuite):
            @pytest.fixture
            def open_table(self):
                return lambda table: table.to_pydict()

        class Base(ReaderSuite):
            __test__ = False
        """
    )
    result = run("-k", "no_rows", known='"own/project/Untyped/no_rows" = "it has no types"')
    assert result.ret == 0
    result.assert_outcomes(passed=1, xfailed=1)


@pytest.mark.parametrize(
    ("folder", "message"),
    [
        ("'out'", "must give a URL as a string, and a dict"),
        ("'', {}", "must give a URL as a string, and a dict"),
        ("'mine', {}", "holds 'kept.parquet'; give each test a new, empty folder"),
    ],
)
def test_no_test_of_a_filesystem_writes_to_a_wrong_or_used_folder(run, pytester, folder, message):
    (pytester.mkdir("mine") / "kept.parquet").write_text("mine")
    pytester.makepyfile(
        test_project=f"""
        import pytest
        from merlin_conformance import FilesystemSuite

        class TestIt(FilesystemSuite):
            @pytest.fixture
            def folder(self):
                return {folder}
        """
    )
    result = run("-k", "overwrite_leaves_no_old_part")
    result.assert_outcomes(errors=1)
    assert message in result.stdout.str()
    assert [path.name for path in pytester.path.rglob("*.parquet")] == ["kept.parquet"]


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
        (["--merlin-timeout", "0"], None, "must be above 0"),
        (["--merlin-timeout", "inf"], None, "must be above 0"),
        ([], "a/b = why", '"AREA/TOPIC/NAME" = "the reason"'),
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
    command += ["-Werror", "--strict-markers", "-p", "no:cacheprovider"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    assert "merlin" not in result.stdout + result.stderr
