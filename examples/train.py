"""Trains a small recommender on a click log. It needs PyTorch; docs/loader.md walks through it.

python train.py [FOLDER]
"""

import sys
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click_log
import lanefold as lf
import torch
from torch import nn

BATCH_ROWS = 4096
BUCKETS = 100_000
WIDTH = 16

# The small categories get an id for each value. The large ones share hash buckets.
SMALL = [name for name, values in click_log.CATEGORIES.items() if values <= BUCKETS]
LARGE = [name for name in click_log.CATEGORIES if name not in SMALL]

TENSORS: dict[str, str | list[str]] = {
    "dense": [f"log1p(coalesce({name}, 0))" for name in click_log.COUNTS],
    "ids": [f"vocabulary({name})" for name in SMALL]
    + [f"hash({name}) % {BUCKETS}" for name in LARGE],
    "label": "f32(label)",
}
TRAINING, VALIDATION = "hash(id) % 10 != 0", "hash(id) % 10 = 0"


class Recommender(nn.Module):  # type: ignore[misc]
    """A vector for the counts and one for each category, their dot products, and an MLP."""

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        vectors = len(sizes) + 1
        self.register_buffer("starts", torch.tensor([0, *sizes[:-1]]).cumsum(0))
        self.embedding = nn.Embedding(sum(sizes), WIDTH)
        nn.init.normal_(self.embedding.weight, std=0.01)
        self.bottom = nn.Sequential(
            nn.Linear(len(click_log.COUNTS), 64), nn.ReLU(), nn.Linear(64, WIDTH)
        )
        self.top = nn.Sequential(
            nn.Linear(vectors * (WIDTH + vectors), 256), nn.ReLU(), nn.Linear(256, 1)
        )

    def forward(self, dense: Any, ids: Any) -> Any:
        vectors = torch.cat([self.bottom(dense)[:, None], self.embedding(ids + self.starts)], 1)
        return self.top(torch.cat([vectors, vectors @ vectors.mT], 2).flatten(1))[:, 0]


def to_torch(batch: Mapping[str, lf.Tensor]) -> list[Any]:
    """Any stream may use a batch at once, so a bare capsule spares PyTorch looking up its own."""
    return [torch.from_dlpack(batch[name].__dlpack__()) for name in ("dense", "ids", "label")]


def loss_of(model: Recommender, dense: Any, ids: Any, label: Any) -> Any:
    return nn.functional.binary_cross_entropy_with_logits(model(dense, ids), label)


def load(source: Path | list[Path], device: str) -> tuple[lf.Vocabulary, lf.Loader, lf.Loader]:
    vocabulary = lf.Vocabulary.fit(source, SMALL, TRAINING, device, min_count=5)
    training, validation = (
        lf.Loader(source, BATCH_ROWS, TENSORS, where, device=device, vocabulary=vocabulary)
        for where in (TRAINING, VALIDATION)
    )
    return vocabulary, training, validation


def train(
    vocabulary: lf.Vocabulary, training: lf.Loader, validation: lf.Loader, device: str
) -> None:
    print(f"{training.rows:,} rows in {training.resident_bytes / 1e6:.0f} MB on {device}")

    model = Recommender([*vocabulary.sizes.values(), *[BUCKETS] * len(LARGE)]).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 2e-3)
    for epoch in range(2):
        training.set_epoch(epoch)
        start, computing = time.perf_counter(), 0.0
        for tensors in map(to_torch, training):
            computing -= time.perf_counter()
            optimizer.zero_grad()
            loss_of(model, *tensors).backward()
            optimizer.step()
            computing += time.perf_counter()
        waiting = 1 - computing / (time.perf_counter() - start)

        with torch.no_grad():
            total = sum(loss_of(model, *t) * len(t[0]) for t in map(to_torch, validation))
        print(f"epoch {epoch}: loss {total / validation.rows:.4f}, {waiting:.1%} waiting for data")


def main(folder: Path) -> None:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    train(*load(folder, device), device)


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]))
    else:
        with tempfile.TemporaryDirectory() as temporary:
            click_log.write(Path(temporary), click_log.FILE_ROWS)
            main(Path(temporary))
