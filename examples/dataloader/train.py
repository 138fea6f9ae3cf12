"""Train a click model with the published merlin-dataloader, on merlin-schema-compat.

    uv pip install --no-deps merlin-dataloader==23.8.0
    python examples/dataloader/train.py FOLDER

FOLDER gets the data. Two ranks take turns in one process; examples/training/ runs real ones.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from merlin.dataloader.ops.embeddings import EmbeddingOperator
from merlin.dataloader.torch import Loader

from merlin.io import Dataset
from merlin.schema import Tags

RANKS, EPOCHS, BATCH_ROWS, ITEMS = 2, 3, 100, 20
FILE_ROWS = (3000, 1100, 301)


class ClickModel(torch.nn.Module):
    """Scores an item's pretrained vector and a ragged list of the items seen before."""

    def __init__(self):
        super().__init__()
        self.seen = torch.nn.EmbeddingBag(ITEMS, 4, include_last_offset=True)
        self.score = torch.nn.Linear(6, 1)

    def forward(self, features):
        """Return each row's logit."""
        seen = self.seen(features["seen__values"], features["seen__offsets"])
        return self.score(torch.cat([seen, features["vector"]], dim=1))[:, 0]


def made_up_clicks(folder, vectors, random):
    """Write files of uneven length, in which high items and vectors bring clicks."""
    folder.mkdir(parents=True, exist_ok=True)
    for number, rows in enumerate(FILE_ROWS):
        item = random.integers(ITEMS, size=rows)
        seen = [random.integers(ITEMS, size=length) for length in random.integers(1, 6, rows)]
        appeal = vectors[item, 0] + np.array([items.mean() for items in seen]) / 4
        frame = pd.DataFrame({"item": item, "seen": seen, "clicked": appeal > np.median(appeal)})
        frame.to_parquet(folder / f"day_{number}.parquet")
    dataset = Dataset(folder, engine="parquet")
    dataset.schema["clicked"] = dataset.schema["clicked"].with_tags(Tags.TARGET)
    return dataset


def in_equal_shares(dataset, ranks, partitions_per_rank=2):
    """Return partitions of one length, as many for each rank, without the last few rows.

    The loader deals out whole partitions. A rank that runs out early leaves the others waiting.
    `dataset.batches(global_size=..., global_rank=...)` needs none of this, and drops no row.
    """
    count = ranks * partitions_per_rank
    return Dataset(dataset.take(dataset.num_rows // count * count)).repartition(count)


def loaders(dataset, vectors):
    """Return each rank's loader, whose transform adds the items' vectors."""
    return [
        Loader(
            dataset,
            BATCH_ROWS,
            shuffle=True,
            global_size=RANKS,
            global_rank=rank,
            transforms=[EmbeddingOperator(vectors, lookup_key="item", embedding_name="vector")],
        )
        for rank in range(RANKS)
    ]


def main(folder):
    """Train, and print each rank's batches and each epoch's loss."""
    random = np.random.default_rng(0)
    torch.manual_seed(0)
    vectors = random.normal(size=(ITEMS, 2)).astype("float32")
    dataset = made_up_clicks(folder / "clicks", vectors, random)
    print("batches by file:", [len(loader) for loader in loaders(dataset, vectors)])
    ranks = loaders(in_equal_shares(dataset, RANKS), vectors)
    print("batches in equal shares:", [len(loader) for loader in ranks])

    model = ClickModel()
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
    for epoch in range(EPOCHS):
        losses = []
        for batches in zip(*ranks, strict=True):
            optimizer.zero_grad()
            for features, clicked in batches:
                logits = model(features)
                loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, clicked.float())
                loss.backward()
                losses.append(loss.item())
            optimizer.step()
        print(f"epoch {epoch}: loss {np.mean(losses):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
