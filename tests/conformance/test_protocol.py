"""Programs that answer badly fail their case with the cause, and the next case starts afresh."""

import shlex
import sys

import pytest

from merlin_conformance.schema import trials
from merlin_conformance.schema.cases import all_cases
from merlin_conformance.schema.protocol import Program

CASES = {str(case): case for case in all_cases()}
CLEAN = CASES["lint/schema.no_type/typed"]
LOOP = """
import json, os, sys, time
def say(**answer):
    print(json.dumps({{"id": number, **answer}}), flush=True)
for line in sys.stdin:
    number = json.loads(line)["id"]
    if number == 1:
        {}
    else:
        say(report={{"ok": True}})
"""


@pytest.fixture
def start():
    programs = []

    def started(*arguments, timeout=60):
        programs.append(Program(shlex.join([sys.executable, *arguments]), timeout))
        return programs[-1]

    yield started
    for program in programs:
        program.close()


@pytest.mark.parametrize(
    ("first", "message"),
    [
        ("sys.exit('out of cheese')", r"(?s)exited with status 1 .*out of cheese"),
        ("sys.exit(0)", "exited with status 0 and no answer"),
        ("print('starting up', flush=True)", "wrote b'starting up.*not a JSON object"),
        ("os.write(1, b'\\xff\\n')", "not a JSON object"),
        ("print('[]', flush=True)", "not a JSON object"),
        ("say(id=7)", "answered request 1 with the `id` 7"),
        ("say(unsupported='no lint yet')", "does not support this `lint`: no lint yet"),
        ("say(error='panic')", "could not answer `lint`: panic"),
        ("say(report=[])", "needs an object `report`"),
        ("say(report={})", "`ok` is None, but should be True"),
        ("say(report={'errors': [3]})", "not as the protocol has it"),
        ("say(report={'ok': True, 'warnings': [{'rule': 'a.b'}]})", "unexpected in warnings"),
    ],
)
def test_a_bad_answer_fails_one_case(start, first, message):
    program = start("-S", "-c", LOOP.format(first))
    with pytest.raises(AssertionError, match=message):
        trials.run(CLEAN, program)
    trials.run(CLEAN, program)


def test_a_program_that_never_answers_is_stopped_and_then_given_up_on(start):
    program = start("-S", "-c", "import time; time.sleep(600)", timeout=0.1)
    for size in (1, 1, 2**20):  # The last is more than a pipe holds.
        with pytest.raises(AssertionError, match=r"no answer in 0\.1 s; does it flush"):
            program({"call": "x" * size})
    with pytest.raises(AssertionError, match="never answered in time"):
        program({"call": "lint"})


def test_the_reference_program_answers_every_call(start):
    program = start("-m", "merlin_conformance.schema.reference")
    for case in {case.call: case for case in CASES.values()}.values():
        trials.run(case, program)
    assert "unsupported" in program({"call": "dance"})
    assert "SchemaError" in program({"call": "read", "schema": {"text": "}"}})["error"]
