"""The pre-commit hooks, run as pre-commit runs them: the entry, and then the files."""

import re
import subprocess
from pathlib import Path

MANIFEST = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text(encoding="utf-8")
LINT, DIFF = re.findall(r"entry: merlin-schema (.*)", MANIFEST)


def test_the_hooks_take_schemas_and_leave_the_files_of_other_tools():
    [pattern] = set(re.findall(r"files: (.*)", MANIFEST))
    ours = ["schema.pbtxt", "a/orders.schema.pbtxt", "schemas/orders.pbtxt"]
    others = ["model/config.pbtxt", "api/schema.json", "schema.pbtxt.bak"]
    assert [path for path in ours + others if re.search(pattern, path)] == ours


def test_the_hooks_stop_a_contradiction_and_a_breaking_change(run):
    schema = Path("schema.pbtxt")
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in ("init -q", "add .", "-c commit.gpgsign=false commit -qnm first"):
        subprocess.run([*git, *command.split()], check=True)
    original = schema.read_text()
    for maximum, statuses in {"49999": [0, 0], "59999": [0, 1], "-1": [1, 1]}.items():
        schema.write_text(original.replace("49999", maximum))
        assert [run(hook, schema).status for hook in (LINT, DIFF)] == statuses
