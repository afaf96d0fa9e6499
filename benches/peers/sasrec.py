"""RecTools' SASRec on seq-beauty."""

from __future__ import annotations

from functools import partial
from typing import Any

from benches import logs_speed
from benches.worker import timed


def curve(seconds: float) -> dict[str, Any]:
    """The epochs, the time and the score after half of `seconds`, and after all. The sizes are its
    paper's, and the loss is the softmax over all items, with which it scores best."""
    import pandas as pd
    from rectools.dataset import Dataset
    from rectools.models import SASRecModel

    frame, last = logs_speed.sequences()
    events = frame.rename(columns={"user": "user_id", "item": "item_id"})
    events = events.assign(weight=1, datetime=pd.to_datetime(events["time"], unit="D"))
    dataset, users = Dataset.construct(events.drop(columns="time")), events["user_id"].unique()
    model = SASRecModel(n_factors=64, n_heads=1, session_max_len=50, dropout_rate=0.5, verbose=0)
    found, epochs, spent = [], 0, 0.0
    for share in (0.5, 1):
        while spent < share * seconds or not epochs:
            epochs, spent = epochs + 1, spent + timed(partial(model.fit_partial, dataset, 1, 1))[0]
        asking, answers = timed(partial(model.recommend, users, dataset, 10, filter_viewed=True))
        items = answers.sort_values(["user_id", "rank"])["item_id"].to_numpy().reshape(-1, 10)
        found.append([epochs, spent + asking, logs_speed.ndcg(items, last)])
    return {"curve": found}
