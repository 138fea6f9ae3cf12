"""Workflows inside scikit-learn, and NumPy-backed frames inside LightGBM."""

import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from merlin_dag import Workflow, ops
from merlin_io import Dataset
from merlin_schema import ValidationError

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(
    {"item": RANDOM.choice(list("abcd"), 60), "price": RANDOM.normal(5, 2, 60)},
    index=range(160, 100, -1),
)
Y = (X["price"] > 5).astype(int)
FEATURES = (["item"] >> ops.Categorify()) + (["price"] >> ops.Normalize())
LABEL = ["click"] >> ops.AddTags("target")


def pipeline(node):
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    return make_pipeline(Workflow(node).as_sklearn(), LogisticRegression())


def test_numpy_frames_keep_each_value_or_refuse():
    table = pa.table(
        {
            "id": [2**60 + 1, 2],
            "count": [1, None],
            "flag": [True, None],
            "price": [Decimal("0.29"), None],
            "big": [Decimal(2**60 + 1), Decimal(1)],
            "narrow": pa.array([1.5, None], pa.float32()),
        }
    )
    frame = Dataset(table).compute(numpy=True)
    expected = {"id": [2**60 + 1, 2], "count": [1, np.nan], "flag": [1, np.nan]}
    expected |= {"price": [0.29, np.nan], "big": [2**60 + 1, 1], "narrow": np.float32([1.5, "nan"])}
    pd.testing.assert_frame_equal(frame, pd.DataFrame(expected), check_exact=True)
    frame.loc[0, "id"] = 0
    assert table["id"][0].as_py() == 2**60 + 1
    with pytest.raises(ValueError, match="cannot hold column 'id' exactly"):
        Dataset({"id": [2**60 + 1, None]}).compute(numpy=True)


@pytest.mark.slow
class TestInScikitLearn:
    """Importing scikit-learn takes seconds."""

    def test_features_equal_those_of_its_own_scaler_and_leave_out_the_target(self):
        from sklearn.base import clone
        from sklearn.exceptions import NotFittedError

        workflow = Workflow(FEATURES + LABEL)
        transformer = workflow.as_sklearn()
        frame = transformer.fit_transform(X, Y)
        assert list(frame) == list(transformer.get_feature_names_out()) == ["item", "price"]
        scaled = (X["price"] - X["price"].mean()) / X["price"].std()
        pd.testing.assert_series_equal(frame["price"], scaled, check_dtype=False, atol=1e-5)
        for rows in (X, X.assign(click=0), X.to_numpy(), pa.table(X.reset_index(drop=True))):
            again = pickle.loads(pickle.dumps(transformer)).transform(rows)
            pd.testing.assert_frame_equal(again.set_axis(X.index), frame)
        assert workflow.input_schema is None
        with pytest.raises(NotFittedError):
            clone(transformer).transform(X)
        fitted = workflow.fit(X.assign(click=Y)).as_sklearn()
        pd.testing.assert_frame_equal(fitted.transform(X), frame)

    def test_cross_validation_fits_each_fold_in_any_process(self):
        from sklearn.model_selection import cross_val_score

        scores = [cross_val_score(pipeline(FEATURES + LABEL), X, Y, n_jobs=n) for n in (1, 2)]
        assert scores[0].tolist() == scores[1].tolist()
        assert scores[0].mean() > 0.9

    @pytest.mark.parametrize("library", ["pandas", "polars"])
    def test_set_output_chooses_the_frame(self, library):
        steps = pipeline(FEATURES).set_output(transform=library).fit(X, Y)[:-1]
        frame = steps.transform(X)
        assert type(frame).__module__.startswith(library)
        assert list(frame.columns) == list(steps.get_feature_names_out()) == ["item", "price"]

    def test_target_encodings_of_y_are_out_of_fold(self):
        from sklearn.model_selection import cross_val_score

        ids = pd.DataFrame({"id": np.arange(60) // 2})
        workflow = Workflow(["id"] >> ops.TargetEncoding("click", p_smooth=0))
        transformer = workflow.as_sklearn()
        folded, whole = transformer.fit_transform(ids, Y), transformer.transform(ids)
        expected = workflow.fit_transform(ids.assign(click=Y.to_numpy()))
        pd.testing.assert_frame_equal(folded, expected)
        means = Y.groupby(ids["id"].to_numpy()).transform("mean")
        assert whole["TE_id_click"].tolist() == means.tolist() != folded["TE_id_click"].tolist()
        assert len(cross_val_score(pipeline(workflow.graph), ids, Y, error_score="raise")) == 5

    def test_a_fixed_list_is_a_feature_for_each_item(self):
        lists = pd.DataFrame({"seen": [[1, 2, 3], None, [4]]})
        frame = Workflow(["seen"] >> ops.ListSlice(2, pad=True)).as_sklearn().fit_transform(lists)
        assert frame.iloc[[0, 2]].to_dict("list") == {"seen_0": [1, 4], "seen_1": [2, 0]}
        with pytest.raises(ValueError, match="ListSlice"):
            Workflow(["seen"]).as_sklearn().fit(lists)

    @pytest.mark.filterwarnings("ignore:workflow.leak")
    def test_y_never_stands_in_for_a_feature(self):
        with pytest.raises(ValidationError, match=r"as_sklearn\(target=\)"):
            Workflow(["price", "click"]).as_sklearn().fit(X, Y)
        assert list(Workflow(["price", "click"]).as_sklearn("click").fit_transform(X, Y)) == [
            "price"
        ]
        with pytest.raises(ValueError, match=r"\['paid'\] are made from the target"):
            Workflow(["price"] >> ops.Derive(paid="price * click")).as_sklearn("click").fit(X, Y)
        with pytest.raises(ValueError, match="y has 2 columns"):
            Workflow(FEATURES + LABEL).as_sklearn().fit(X, np.c_[Y, Y])

    def test_a_statistic_that_holds_each_rows_own_target_gets_a_warning(self):
        means = ["item"] >> ops.JoinGroupby(cont_cols=["click"], stats=["mean"])
        with pytest.warns(UserWarning, match="click"):
            Workflow(means).as_sklearn("click").fit(X, Y)

    def test_y_does_not_go_through_the_steps_of_a_label_again(self):
        label = ["rating"] >> ops.Derive(rating="(rating > 3)::INT") >> ops.AddTags("target")
        workflow = Workflow((["item"] >> ops.TargetEncoding(label, p_smooth=0)) + label)
        means, ratings = Y.groupby(X["item"]).transform("mean").to_numpy(), Y * 4 + 1
        for fitted in (
            workflow.as_sklearn().fit(X.assign(rating=ratings), Y),
            workflow.as_sklearn("rating").fit(X, ratings),
        ):
            np.testing.assert_allclose(fitted.transform(X).squeeze(), means, rtol=1e-6)
        with pytest.raises(ValueError, match="makes its label from 'rating'"):
            workflow.as_sklearn().fit(X, Y)
        assert list(Workflow(FEATURES + label).as_sklearn().fit_transform(X, Y)) == list(X)

    def test_y_replaces_no_column_of_x(self):
        node = (["item"] >> ops.TargetEncoding("price", p_smooth=0)) + "price"
        with pytest.raises(ValueError, match=r"'price' is in X, and differs from y.*target="):
            Workflow(node).as_sklearn().fit(X, Y)
        expected = Workflow(node).fit(X).transform(X, out_of_fold=False)
        for transformer in (Workflow(node + LABEL).as_sklearn(), Workflow(node).as_sklearn("y")):
            pd.testing.assert_frame_equal(transformer.fit(X, Y).transform(X), expected)

    def test_two_classes_of_text_are_encoded_and_a_wrong_y_is_named(self):
        transformer = Workflow(["item"] >> ops.TargetEncoding("click")).as_sklearn()
        expected, text = transformer.fit_transform(X, Y), Y.map({0: "no", 1: "yes"})
        for y in (text, text.tolist(), text.astype("category")):
            for rows in (X, X.assign(click=y)):
                pd.testing.assert_frame_equal(transformer.fit_transform(rows, y), expected)
        for y, message in ((Y[:9], "y has 9 rows, but X has 60"), (None, "pass y")):
            with pytest.raises(ValueError, match=message):
                transformer.fit(X, y)

    def test_a_y_that_is_left_in_x_is_no_feature(self):
        rows, transformer = X.assign(click=Y), Workflow(["price", "click"]).as_sklearn()
        for y in (rows["click"], rows[["click"]]):
            assert list(transformer.fit_transform(rows, y)) == ["price"]

    def test_an_encoding_that_is_not_fitted_again_gets_a_warning(self):
        inner = Workflow(["item"] >> ops.TargetEncoding("click")).fit(X.assign(click=Y))
        with pytest.warns(UserWarning, match="not fitted again"):
            Workflow(["item"] >> ops.TransformWorkflow(inner)).as_sklearn().fit(X, Y)

    def test_the_names_in_pickles_stay(self):
        transformer = Workflow(FEATURES).as_sklearn().fit(X)
        assert b"merlin_dag.estimator\nWorkflowTransformer" in pickle.dumps(transformer, 2)
        assert vars(transformer).keys() >= {"workflow", "target", "workflow_", "_features"}

    @pytest.mark.parametrize(
        ("op", "message"),
        [
            (ops.Dropna(), "changes the rows"),
            (ops.Lag("item", "time"), "needs earlier rows"),
            (ops.DifferenceLag("item"), "needs earlier rows"),
        ],
    )
    def test_a_step_that_changes_the_rows_or_needs_others_is_refused(self, op, message):
        with pytest.raises(ValueError, match=message):
            Workflow(["price"] >> op).as_sklearn()

    def test_lightgbm_trains_on_computed_files_and_in_a_pipeline(self, tmp_path):
        from lightgbm import LGBMClassifier
        from sklearn.pipeline import make_pipeline

        X.assign(click=Y, views=pd.array([None, 1] * 30)).to_parquet(tmp_path / "a.parquet")
        workflow = Workflow(FEATURES + "views" + LABEL)
        frame = workflow.fit_transform(Dataset(tmp_path / "a.parquet")).compute(numpy=True)
        labels = frame.pop("click")
        model = LGBMClassifier(n_estimators=5, min_child_samples=2, verbose=-1, n_jobs=1)
        assert model.fit(frame, labels).score(frame, labels) > 0.9
        assert make_pipeline(Workflow(FEATURES).as_sklearn(), model).fit(X, Y).score(X, Y) > 0.9


def test_a_lists_feature_does_not_replace_an_output_of_its_name():
    workflow = Workflow((["l"] >> ops.ListSlice(2, pad=True)) + ["l_0"])
    with pytest.raises(ValueError, match=r"\['l_0'\] name both"):
        workflow.as_sklearn().fit(pd.DataFrame({"l": [[1], [2, 3]], "l_0": [8, 9]}))
