"""Train a click model in two processes on files of uneven length, then trace it.

    python examples/training/train.py FOLDER

It needs PyTorch. FOLDER gets the data, each rank's log and the traced model.
"""

import json
import os
import socket
import sys
from datetime import timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
import torch.distributed as dist

from merlin_io import Dataset
from merlin_schema import ColumnSchema, Schema, Tags, save

RANKS, EPOCHS, ITEMS = 2, 4, 20
FILE_ROWS = (4000, 1100, 301)  # Dealing out whole files would leave one rank waiting for ever.
SCHEMA = Schema(
    [
        ColumnSchema("price", dtype="float32", tags=[Tags.CONTINUOUS]),
        ColumnSchema("seen", dtype="int64", dims=(None, (1, 5)), tags=[Tags.CATEGORICAL]),
        ColumnSchema("clicked", dtype="bool", tags=[Tags.TARGET]),
    ]
)


class ClickModel(torch.nn.Module):
    """Scores a price and a ragged list of the items seen before."""

    def __init__(self):
        super().__init__()
        self.seen = torch.nn.EmbeddingBag(ITEMS, 4, include_last_offset=True)
        self.score = torch.nn.Linear(5, 1)

    def forward(self, features):
        """Return each row's logit."""
        seen = self.seen(features["seen__values"], features["seen__offsets"])
        return self.score(torch.cat([seen, features["price"][:, None]], dim=1))[:, 0]


def write_clicks(folder):
    """Write made-up rows in which low prices and high item ids bring clicks."""
    folder.mkdir(parents=True, exist_ok=True)
    random = np.random.default_rng(0)
    for index, rows in enumerate(FILE_ROWS):
        price = random.normal(size=rows).astype(np.float32)
        seen = [random.integers(ITEMS, size=length) for length in random.integers(1, 6, rows)]
        clicked = np.array([items.mean() for items in seen]) - 4 * price > ITEMS / 2
        table = pa.table({"price": price, "seen": seen, "clicked": clicked})
        pq.write_table(table, folder / f"part_{index}.parquet", row_group_size=500)
    save(SCHEMA, folder / "schema.pbtxt")


def train(rank, folder):
    """Run one rank. Each step waits for the other rank's, so both must take as many."""
    store = dist.FileStore(str(folder / "rendezvous"), RANKS)
    timeout = timedelta(minutes=2)
    dist.init_process_group("gloo", store=store, rank=rank, world_size=RANKS, timeout=timeout)
    torch.manual_seed(0)
    model = torch.nn.parallel.DistributedDataParallel(ClickModel())
    optimizer = torch.optim.Adam(model.parameters(), lr=0.05)

    dataset = Dataset(folder / "clicks")
    batches = dataset.batches(
        128,
        framework="torch",
        labels=True,
        shuffle=True,
        seed=1,
        global_size=RANKS,
        global_rank=rank,
    )
    log = []
    for epoch in range(EPOCHS):
        batches.set_epoch(epoch)
        losses, rows = [], 0
        for features, clicked in batches:
            logits = model(features)
            loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, clicked.float())
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            losses.append(loss.item())
            rows += len(clicked)
        log.append({"batches": len(losses), "rows": rows, "loss": sum(losses) / len(losses)})
        print(f"rank {rank}, epoch {epoch}: {log[-1]}", flush=True)

    (folder / f"rank_{rank}.json").write_text(json.dumps(log))
    if rank == 0:
        traced = torch.jit.trace(model.module.eval(), (dataset.example_batch(),))
        traced.save(folder / "model.pt")
    dist.barrier()
    dist.destroy_process_group()


def main():
    """Write the data, and start the ranks."""
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folder = Path(sys.argv[1]).resolve()
    write_clicks(folder / "clicks")
    (folder / "rendezvous").unlink(missing_ok=True)
    # The ranks talk over the loopback interface alone.
    names = [name for _, name in socket.if_nameindex()]
    os.environ["GLOO_SOCKET_IFNAME"] = next(name for name in names if name.startswith("lo"))
    torch.multiprocessing.spawn(train, (folder,), nprocs=RANKS)


if __name__ == "__main__":
    main()
