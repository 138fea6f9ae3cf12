"""Train a click model, and export it with its workflow as one ONNX file: raw ids in, scores out.

    python examples/one_model/export.py FOLDER

It needs PyTorch, onnxscript, onnxruntime and the `onnx` extra. FOLDER gets `ranker.onnx`.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pyarrow as pa
import torch

from merlin_dag import Workflow, ops
from merlin_io import Dataset

FEATURES = ("item", "seen", "price")


class Ranker(torch.nn.Module):
    """Scores an item, given its price and the last items that the user has seen."""

    def __init__(self, items):
        super().__init__()
        self.items = torch.nn.Embedding(items, 4, padding_idx=0)
        self.score = torch.nn.Linear(9, 1)

    def forward(self, item, seen, price):
        """Return the probability of a click."""
        features = torch.cat([self.items(item), self.items(seen).sum(1), price[:, None]], dim=1)
        return self.score(features)[:, 0].sigmoid()


def made_up_clicks(rows=2000):
    """Return rows in which high item numbers and low prices bring clicks."""
    random = np.random.default_rng(0)
    item, price = random.integers(20, size=rows), random.uniform(0, 100, rows)
    seen = [[f"sku-{n}" for n in random.integers(20, size=random.integers(6))] for _ in range(rows)]
    return pa.table(
        {
            "item": [f"sku-{n}" for n in item],
            "seen": seen,
            "price": pa.array(price, mask=random.random(rows) < 0.05),
            "clicked": item * 5 > price,
        }
    )


def train(clicks):
    """Return the fitted workflow, the trained model, and the features that it was trained on."""
    codes = [("item", "seen")] >> ops.Categorify()
    seen = codes["seen"] >> ops.ListSlice(-3, pad=True)
    price = ["price"] >> ops.FillMedian() >> ops.Normalize("float32")
    workflow = Workflow(codes["item"] + seen + price).fit(clicks)
    batch = next(iter(workflow.transform(Dataset(clicks)).batches(len(clicks), framework="torch")))
    features = tuple(batch[name] for name in FEATURES)

    torch.manual_seed(0)
    model = Ranker(workflow.output_schema["item"].max + 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    clicked = torch.tensor(clicks["clicked"].to_numpy(), dtype=torch.float32)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.binary_cross_entropy(model(*features), clicked).backward()
        optimizer.step()
    return workflow, model.eval(), features


def joined(workflow, model, features):
    """Return one ONNX model, in which the workflow's outputs feed the torch model's inputs."""
    first = workflow.to_onnx()
    second = torch.onnx.export(
        model,
        features,
        input_names=FEATURES,
        output_names=["score"],
        dynamic_shapes=[{0: torch.export.Dim.DYNAMIC}] * len(FEATURES),
        opset_version=21,  # The two models must agree on this and on the IR version.
        verbose=False,
    ).model_proto
    first.ir_version = second.ir_version
    second = onnx.compose.add_prefix(second, "model/", rename_outputs=False)
    links = [(f"{name}__out", f"model/{name}") for name in FEATURES]
    return onnx.compose.merge_models(first, second, links, outputs=["score"])


def main():
    """Train, export, and score three candidates for one user."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    path = Path(sys.argv[1], "ranker.onnx")
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(joined(*train(made_up_clicks())), path)

    request = {
        "item": np.array(["sku-19", "sku-0", "never seen"]),
        "price": np.array([10.0, 90.0, 0.0]),
        "price__valid": np.array([True, True, False]),
        "seen__values": np.array(["sku-3", "sku-4"] * 3),
        "seen__offsets": np.array([0, 2, 4, 6]),
    }
    (scores,) = onnxruntime.InferenceSession(path).run(None, request)
    print(scores.round(3).tolist())


if __name__ == "__main__":
    main()
