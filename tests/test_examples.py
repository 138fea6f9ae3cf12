"""The example pipelines run as scripts, and what they write is compared with plain pandas."""

import ast
import json
import os
import runpy
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from merlin_cli import main
from merlin_dag import Workflow
from merlin_schema import Tags, load

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs an example in this folder, and gives the lines that it prints."""

    def run(name):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["prepare.py", str(tmp_path)])
        runpy.run_path(str(EXAMPLES / name / "prepare.py"), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return run


def test_click_logs_become_model_ready_parquet(run):
    answer = ast.literal_eval(run("clicks")[-1])
    logs, train, valid = map(pd.read_parquet, ("logs", "train", "valid"))
    assert len(train) + len(valid) == len(logs)
    assert len(train) / len(logs) == pytest.approx(0.8, abs=0.03)
    assert train["clicked"].sum() + valid["clicked"].sum() == logs["clicked"].sum()
    assert logs["price"].isna().any()
    assert not pd.concat([train, valid]).isna().any(axis=None)
    for name in ("price", "views"):
        assert (train[name].mean(), train[name].std()) == pytest.approx((0, 1), abs=1e-3)
    assert train["user"].value_counts().sort_index().is_monotonic_decreasing
    assert train["user"].min() == 3
    assert (train["item"] == 3).sum() + (valid["item"] == 3).sum() == (
        logs["item"] == "sku-1"
    ).sum()

    schema = load("train")
    assert schema == load("valid")
    tagged = {
        Tags.USER_ID: ["user"],
        Tags.ITEM_ID: ["item"],
        Tags.CONTINUOUS: ["price", "views"],
        Tags.TARGET: ["clicked"],
    }
    assert {tag: schema.select_by_tag(tag).column_names for tag in tagged} == tagged
    assert schema["item"].max == train["item"].max()
    assert main(["validate", "train", "valid", "--scan"]) == 0
    assert main(["validate", "workflow", "--data", "logs", "--fail-on-warning"]) == 0

    like_it = logs[(logs["user"] == 1007)].head(1).assign(price=np.nan, views=3)
    expected = Workflow.load("workflow").transform(like_it).iloc[0]
    assert answer == {"item": 2, **expected[["user", "price", "views"]].to_dict()}
    assert answer["price"] == train["price"].min()


def test_events_become_padded_sessions(run):
    printed = run("sessions")
    events, sessions = pd.read_parquet("events"), pd.read_parquet("sessions")
    by_count = (
        events["item"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    )
    codes = events["item"].map({item: code for code, item in enumerate(by_count.index, 3)})
    lists = events.assign(item=codes).sort_values("time").groupby("session")["item"].agg(list)
    assert {1, 2, 8, 9} <= set(map(len, lists))
    expected = {key: (ids[-8:] + [0] * 8)[:8] for key, ids in lists.items() if len(ids) >= 2}
    assert len(sessions) == len(expected)
    assert dict(zip(sessions["session"], map(list, sessions["item_list"]), strict=True)) == expected

    column = load("sessions")["item_list"]
    assert (column.shape[1].min, column.shape[1].max, column.min, column.max) == (8, 8, 0, 52)
    assert Tags.ITEM_ID in column.tags
    assert main(["validate", "sessions", "--scan"]) == 0
    shapes = [ast.literal_eval(line[10:]) for line in printed if line.startswith("item_list (")]
    assert (shapes[0], sum(rows for rows, _ in shapes)) == ((64, 8), len(expected))


@pytest.mark.slow
def test_raw_criteo_days_become_model_ready_parquet_on_a_cluster(tmp_path, client):
    from distributed import get_task_stream

    example = runpy.run_path(str(EXAMPLES / "criteo" / "prepare.py"))
    with get_task_stream(client) as stream:
        example["main"](tmp_path)
    assert len({task["worker"] for task in stream.data}) == 2

    days = [tmp_path / "raw" / f"day_{day}" for day in (0, 1)]
    options = {"sep": "\t", "names": list(example["TYPES"]), "dtype": {"C1": str}}
    raw = pd.concat([pd.read_csv(day, **options) for day in days], ignore_index=True)
    train = pd.read_parquet(tmp_path / "train")
    assert len(list((tmp_path / "train").glob("*.parquet"))) == 4
    assert len(pd.read_parquet(tmp_path / "valid")) == example["ROWS_A_DAY"]
    assert train["label"].tolist() == raw["label"].tolist()
    logs = np.log1p(raw["I1"].fillna(0).clip(lower=0))
    assert train["I1"].to_numpy() == pytest.approx((logs - logs.mean()) / logs.std(), abs=1e-4)
    counts = raw["C1"].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    codes = {text: code for code, text in enumerate(counts[counts >= 3].index, 3)}
    assert train["C1"].tolist() == [1 if pd.isna(id) else codes.get(id, 2) for id in raw["C1"]]
    assert main(["validate", str(tmp_path / "train"), str(tmp_path / "valid"), "--scan"]) == 0


def test_the_made_up_ratings_can_be_learned(tmp_path):
    runpy.run_path(str(EXAMPLES / "movielens" / "generate.py"))["write"](tmp_path)
    ratings = pd.read_csv(tmp_path / "ml-25m" / "ratings.csv")
    assert not ratings.duplicated(["userId", "movieId"]).any()
    train, test = ratings[::2], ratings[1::2]
    for key in ("userId", "movieId"):
        assert test[key].map(train.groupby(key)["rating"].mean()).corr(test["rating"]) > 0.3


@pytest.mark.slow
def test_the_service_scores_requests_and_its_log_shows_skew(run, tmp_path, capsys):
    run("clicks")
    command = [sys.executable, EXAMPLES / "serving" / "serve.py", tmp_path, "0"]
    environment = {**os.environ, "PYTHONPATH": str(EXAMPLES.parent)}
    schema = str(EXAMPLES / "serving" / "schema.pbtxt")
    drift = ["drift", "logs", "requests.jsonl", "--skew", "--schema", schema]
    usual = pd.read_parquet("logs").drop(columns="clicked").head(1500).astype(object)
    usual = usual.where(usual.notna(), None).to_dict("list")

    def post(body):
        with closing(HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
            connection.request("POST", "/", json.dumps(body))
            response = connection.getresponse()
            return response.status, json.load(response)

    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment, text=True) as service:
        try:
            port = int(service.stdout.readline().rpartition(":")[2])
            status, answer = post(usual)
            assert (status, len(answer["scores"])) == (200, 1500)
            assert np.mean(answer["scores"]) == pytest.approx(0.2, abs=0.03)
            status, answer = post({"user": 1, "item": ["a", "b"], "price": -5, "views": 3})
            assert status == 400
            assert "record 0: `price` is below its minimum" in answer["errors"][0]
            status, answer = post({"user": 1, "item": "a", "price": float("inf"), "views": 3})
            assert (status, answer["errors"][0][:17]) == (400, "record 0: `price`")
            assert str(EXAMPLES) not in str(answer)
            assert post([1])[0] == 400
            assert len(Path("requests.jsonl").read_text().splitlines()) == 1500
            assert main(drift) == 0, capsys.readouterr().out
            in_cents = [price and price * 100 for price in usual["price"]]
            assert post(usual | {"price": in_cents})[0] == 200
        finally:
            service.terminate()
    capsys.readouterr()
    assert main([*drift, "--format", "json"]) == 1
    assert [f["column"] for f in json.loads(capsys.readouterr().out)["errors"]] == ["price"]
