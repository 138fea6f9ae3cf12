"""`workflow.leak`: the warning for a feature that depends on its own row's target."""

import re
import warnings
from typing import Any

import pytest

from merlin_dag import Subgraph, Workflow, ops
from merlin_schema import ColumnSchema, Schema, Tags

SCHEMA = Schema(
    ColumnSchema(name, tags, dtype="int64", dims=(None,))
    for name, tags in {"y": [Tags.TARGET], "x": [], "user": [], "ts": []}.items()
)
TARGET, FEATURE = ops.AddTags(Tags.TARGET), ops.RemoveTags(Tags.TARGET)
CASES: dict[str, tuple[Any, list[str]]] = {
    "derived": (["x", "y"] >> ops.Derive(a="x * y", b="x + 1", c="a + 1"), ["a", "c"]),
    "replaced": (["x"] >> ops.Derive(x="x + y") >> ops.Normalize(), ["x"]),
    "dependency": (["x"] >> ops.UDF(lambda x, frame: x * frame["y"], dependency="y"), ["x"]),
    "renamed": (["y"] >> ops.Rename(name="z") >> ops.Derive(a="z"), ["a"]),
    "untagged": (["y"] >> ops.LogOp() >> FEATURE, ["y"]),
    "tagged-on-another-branch": ((["x"] >> TARGET) + (["ts"] >> ops.Derive(a="x")), ["a"]),
    "subgraph": (["x", "y"] >> Subgraph("inner", ["x"] >> ops.Derive(a="-y")), ["a"]),
    "aggregate": (
        ["user", "x", "y"]
        >> ops.Groupby("user", aggs="mean")
        >> ops.Derive(a="y_mean", b="x_mean"),
        ["a"],
    ),
    "one-fold": (["user"] >> ops.TargetEncoding("y", kfold=1), ["TE_user_y"]),
    "group-mean": (["user"] >> ops.JoinGroupby(["y"], ["mean"]), ["user_y_mean"]),
    "lag-of-an-encoding": (
        ["user"] >> ops.TargetEncoding("y") >> ops.Lag("user", "ts"),
        ["TE_user_y_lag_1"],
    ),
    "window-of-a-group-mean": (
        ["user"] >> ops.JoinGroupby("y", ["mean", "count"]) >> ops.Rolling("user", "ts", 3, "sum"),
        ["user_y_mean_sum_3"],
    ),
    "encoding-of-a-lag": (
        ["user"] >> ops.TargetEncoding(["y"] >> ops.Lag("user", "ts")),
        ["TE_user_y_lag_1"],
    ),
    "difference": (["y"] >> ops.DifferenceLag("user"), ["y_difference_lag_1"]),
    "lag-of-a-look-ahead": (
        ["y"] >> ops.DifferenceLag("user", [1, -1]) >> ops.Lag("user", "ts"),
        ["y_difference_lag_-1_lag_1"],
    ),
    "untagged-target-in-one-fold": (["user"] >> ops.TargetEncoding("x", kfold=1), ["TE_user_x"]),
    "only-source-of-a-target": (
        ((["x"] >> ops.Derive(liked="x > 3"))["liked"] >> TARGET)
        + (["user"] >> ops.JoinGroupby("x", ["mean"]))
        + "x",
        ["user_x_mean", "x"],
    ),
    "untagged-target-as-a-label": (
        (["user"] >> ops.TargetEncoding("x")) + (["x"] >> ops.Derive(liked="x > 3")),
        [],
    ),
    "lag-of-a-lag": (["y"] >> ops.Lag("user", "ts") >> ops.Lag("x", "ts") >> ops.Normalize(), []),
    "transformed-target": (["y"] >> ops.Derive(y="y > 3") >> ops.Rename(name="liked"), []),
    "new-target": ((["x"] >> ops.Derive(liked="y > 3"))["liked"] >> TARGET, []),
    "source-of-a-target": (((["x"] >> ops.Derive(a="ts / x"))["a"] >> TARGET) + "x", []),
    "filter": (["x", "y"] >> ops.Filter("y > 0") >> ops.Dropna() >> ops.Normalize(), []),
    "out-of-fold": (["user"] >> ops.TargetEncoding("y", kfold=3), []),
    "lag": (["y"] >> ops.Lag("user", "ts") >> ops.Derive(a="y_lag_1 + 1"), []),
    "window": (["y"] >> ops.Rolling("user", "ts", 3, "mean"), []),
    "not-output": (["x"] >> ops.Derive(a="y") - ["a"], []),
}


def leaking(workflow: Workflow) -> list[str]:
    """Return the outputs that planning warns of."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        workflow.fit_schema(SCHEMA)
    return [
        name for w in caught for name in re.findall(r"^workflow\.leak: `(.+?)`", str(w.message))
    ]


@pytest.mark.parametrize("case", CASES)
def test_leaks_are_found_before_any_data_is_read(case: str) -> None:
    """Exactly these outputs are warned of."""
    node, expected = CASES[case]
    assert leaking(Workflow(node)) == expected


def test_a_leak_in_an_inner_workflow() -> None:
    """The inner workflow did not know that its input is a target."""
    inner = Workflow(["x"] >> ops.Derive(a="x - y")).fit({"x": [1], "y": [2]})
    assert leaking(Workflow(ops.TransformWorkflow(inner))) == ["a"]
