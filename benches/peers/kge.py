"""PyKEEN's RotatE, the best of its models on fb15k-237 in its authors' benchmark."""

from __future__ import annotations

import contextlib
import time
from typing import Any

import numpy as np

from benches import inputs

BATCH = 1024


def rotate(graph: str, seconds: float) -> dict[str, Any]:
    """Trains with the settings of Sun et al. 2019 until the time is up."""
    import torch
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.losses import NSSALoss
    from pykeen.models import RotatE
    from pykeen.training import SLCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    data = np.load(inputs.data_folder() / "rich" / f"{graph}.npz")
    train, val, test = (
        torch.tensor(data[k]).long() for k in ("triples", "val_triples", "test_triples")
    )
    triples = CoreTriplesFactory.create(train, int(data["num_nodes"]), len(data["relations"]))
    model = RotatE(
        triples_factory=triples, embedding_dim=1000, loss=NSSALoss(9.0, 1.0), random_seed=0
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.parameters(), 5e-5),
        negative_sampler_kwargs={"num_negs_per_pos": 256},
        automatic_memory_optimization=False,
    )
    started, batches = time.perf_counter(), []

    class Deadline(TrainingCallback):
        def post_batch(self, *_: Any, **__: Any) -> None:
            batches.append(time.perf_counter() - started)
            if batches[-1] > seconds:
                raise TimeoutError

    with contextlib.suppress(TimeoutError):
        loop.train(triples, 1000, BATCH, sub_batch_size=64, callbacks=Deadline(), use_tqdm=False)
    found = RankBasedEvaluator().evaluate(
        model, test[:500], 4, additional_filter_triples=[train, val, test], use_tqdm=False
    )
    epochs = len(batches) * BATCH / len(train)
    return {"seconds": batches[-1], "epochs": epochs, "mrr": found.get_metric("mrr")}
