"""Where a key, an order, a target or an expression's column comes from when it is not selected."""

import pyarrow as pa
import pytest

from merlin_dag import ColumnSelector, Subgraph, Workflow, ops
from merlin_schema import ValidationError

pytestmark = pytest.mark.filterwarnings("error")
TABLE = pa.table({"u": [0, None, 0, 1], "t": [1, 2, 3, 4], "x": [5, 6, 7, 8], "y": [1, 0, 1, 1]})
FILLED = TABLE.column_names >> ops.FillMissing(0)
FILTERED = FILLED >> ops.Filter("y = 1")
JOINED = FILLED >> ops.JoinExternal(pa.table({"u": [0, 1], "g": [9, 9]}), on="u")
LAG, LAGGED = ops.Lag("u", "t"), [None, 5, 6, None]


def plus(name):
    return ops.UDF(lambda x, frame: x + frame[name].fillna(100), dependency=name)


def last_column(node):
    return Workflow(node).fit_transform(TABLE).columns[-1].to_pylist()


@pytest.mark.parametrize(
    ("node", "expected"),
    [
        (FILLED["x"] >> LAG, LAGGED),
        ((FILLED - ["u", "t", "y"]) >> LAG, LAGGED),
        (FILLED[["t", "x"]]["x"] >> ops.Clip(0) >> LAG, LAGGED),
        (("y" + FILLED["x"]) >> LAG, LAGGED),
        (FILLED["x"] >> Subgraph("passed over", ["x"] >> ops.Clip(0)) >> LAG, LAGGED),
        (Subgraph("inner", (FILLED["y"] + "x") >> LAG), LAGGED),
        (FILLED["x"] >> ops.DifferenceLag("u"), [None, 1, 1, None]),
        (FILLED["x"] >> ops.Derive(z="u + 1"), [1, 1, 1, 2]),
        (FILLED["x"] >> ops.Filter("u = 0"), [5, 6, 7]),
        (FILLED["x"] >> ops.JoinAsOf({"u": [0], "t": [0], "p": [3]}, "t", "u"), [3, 3, 3, None]),
        (
            FILLED["x"] >> ops.UDF(lambda x, f: x.groupby(f["u"]).cumsum(), partition_by="u"),
            [5, 11, 18, 8],
        ),
        ((["u", "x"] >> ops.Derive(x="-x"))["u"] >> ops.JoinGroupby("x", "max"), [-5, -6, -5, -8]),
        (FILTERED["x"] >> LAG, [None, 5, None]),
        (FILTERED >> ops.Rolling("u", "t", 2, {"x": "count"}) >> LAG, [None, 0, None]),
        (JOINED["x"] >> ops.Rolling("g", "t", 2, "sum"), [0, 5, 11, 13]),
        (FILTERED["x"] >> plus("t"), [6, 10, 12]),
        (JOINED["x"] >> plus("g"), [14, 15, 16, 17]),
        # Nothing is left out here, and what a step consumed is not looked for.
        (["x"] >> ops.Clip(0, 0) >> ops.Rename(name="a") >> ops.Derive(z="x"), [5, 6, 7, 8]),
        (Subgraph("own", FILLED["x"]) >> LAG, [None, None, 5, None]),
    ],
)
def test_a_name_means_the_column_of_the_node_that_was_subset(node, expected):
    assert last_column(node) == expected


def test_a_derived_target_is_encoded_and_saved(tmp_path):
    rated = ["u", "x"] >> ops.Derive(x="(x > 5)::TINYINT") >> ops.AddTags("mine")
    for target in ("x", ColumnSelector(tags="mine")):
        source = rated if target == "x" else (rated["x"] + "u")
        encoder = ops.TargetEncoding(target, p_smooth=0)
        Workflow(source["u"] >> encoder).fit(TABLE).save(tmp_path)
        assert Workflow.load(tmp_path).transform({"u": 0}) == {"TE_u_x": 0.5}


def test_a_function_reads_the_data_first_and_warns_if_that_differs():
    with pytest.warns(UserWarning, match=r"it reads \['u'\] from the data, not from the node"):
        assert last_column(FILLED["x"] >> plus("u")) == [5, 106, 7, 9]
    assert last_column((["u", "x"] >> ops.AddTags("mine"))["x"] >> plus("u")) == [5, 106, 7, 9]


def test_a_column_that_is_out_of_reach():
    with pytest.raises(ValueError, match="pass the columns through that node"):
        last_column(FILLED[["x", "t"]] >> ops.Dropna() >> LAG)
    with pytest.raises(ValidationError, match="`u`, but upstream has no such column"):
        last_column(FILLED[["x", "t"]] >> Subgraph("inner", ["x"] >> LAG))
