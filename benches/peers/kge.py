"""PyKEEN on a knowledge graph, trained until a deadline."""

from __future__ import annotations

import contextlib
import time
from functools import partial
from typing import Any

import numpy as np

from benches import inputs

BATCH = 1024


def _rotate(triples: Any) -> tuple[Any, dict[str, Any]]:
    """Its most accurate model on fb15k-237, with the settings of Sun et al. 2019."""
    import torch
    from pykeen import losses, models, training

    loss = losses.NSSALoss(9.0, 1.0)
    model = models.RotatE(triples_factory=triples, embedding_dim=1000, loss=loss, random_seed=0)
    loop = training.SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.parameters(), 5e-5),
        negative_sampler_kwargs={"num_negs_per_pos": 256},
        automatic_memory_optimization=False,
    )
    return loop, {"sub_batch_size": 64}


def _complex(triples: Any) -> tuple[Any, dict[str, Any]]:
    """One that suits a CPU: a softmax over all nodes, and inverse relations."""
    import torch
    from pykeen import losses, models, training

    small = partial(torch.nn.init.normal_, std=0.05)
    model = models.ComplEx(
        triples_factory=triples,
        embedding_dim=128,
        entity_initializer=small,
        relation_initializer=small,
        regularizer_kwargs={"weight": 0.0},
        loss=losses.CrossEntropyLoss(),
        random_seed=0,
    )
    loop = training.LCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(
            model.parameters(), 0.01, weight_decay=0.1, decoupled_weight_decay=True
        ),
        automatic_memory_optimization=False,
    )
    return loop, {}


def trained(model: str, graph: str, seconds: float) -> dict[str, Any]:
    """The time, the epochs, and the filtered MRR on a sample of the test triples."""
    import torch
    from pykeen.evaluation import RankBasedEvaluator
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    data, keys = np.load(inputs.data_folder() / "rich" / f"{graph}.npz"), ("", "val_", "test_")
    train, val, test = (torch.tensor(data[f"{key}triples"]).long() for key in keys)
    sizes, is_rotate = (int(data["num_nodes"]), len(data["relations"])), model == "RotatE"
    triples = CoreTriplesFactory.create(train, *sizes, create_inverse_triples=not is_rotate)
    loop, options = (_rotate if is_rotate else _complex)(triples)
    started, done = time.perf_counter(), {"seconds": 0.0, "epochs": 0.0}
    questions = sum(len(train[:, ends].unique(dim=0)) for ends in ([0, 1], [1, 2]))

    class Deadline(TrainingCallback):
        def post_batch(self, *_: Any, **__: Any) -> None:
            done["epochs"] += BATCH / (len(train) if is_rotate else questions)
            done["seconds"] = time.perf_counter() - started
            if done["seconds"] > seconds:
                raise TimeoutError

    with contextlib.suppress(TimeoutError):
        loop.train(triples, 1000, BATCH, callbacks=Deadline(), use_tqdm=False, **options)
    if is_rotate:
        return done
    sample = test[np.random.default_rng(0).permutation(len(test))[:2000]]
    found = RankBasedEvaluator().evaluate(
        loop.model, sample, 256, additional_filter_triples=[train, val, test], use_tqdm=False
    )
    return done | {"mrr": found.get_metric("mrr")}
