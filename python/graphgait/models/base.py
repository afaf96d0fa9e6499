"""What all models share: parameters, seeds, threads, saving and loading.

They follow scikit-learn's conventions without importing it, which would take longer than most fits.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from graphgait._core import checks, progress, threads
from graphgait._core.checks import Array
from graphgait._core.messages import StrPath
from graphgait.storage import migrations, records, store
from graphgait.storage.records import Record


@dataclass(kw_only=True, eq=False, repr=False)
class Estimator(ABC):
    """A fitted estimator holds one frozen `Record`, `state_`, so it pickles and saves anywhere."""

    seed: int | None = None
    num_threads: int | None = None
    verbose: bool = False

    #: Parameters that say where and how to run, not what to learn. They are not stored.
    run_only: ClassVar[tuple[str, ...]] = ("num_threads", "verbose")
    #: What stored files call this model.
    tag: ClassVar[str]
    state_type: ClassVar[type[Record]]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters by name.

        Args:
            deep: Ignored; scikit-learn passes it.

        Example:
            >>> gg.Embedder(dim=8).get_params()["dim"]
            8
        """
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}

    def set_params(self, **parameters: Any) -> Self:
        """Changes parameters for the next fit, and returns this model.

        Args:
            parameters: New values by name.

        Example:
            >>> gg.Embedder().set_params(dim=8)
            Embedder(dim=8)
        """
        known = self.get_params()
        for name in parameters.keys() - known.keys():
            raise ValueError(
                f"{type(self).__name__} has no parameter {name!r}, only {', '.join(sorted(known))}"
            )
        for name, value in parameters.items():
            setattr(self, name, value)
        return self

    def check_parameters(self) -> None:
        """Raises the error that a fit would raise for a parameter.

        Example:
            >>> gg.Embedder(dim=0).check_parameters()
            Traceback (most recent call last):
            ValueError: dim must be at least 1, not 0
        """
        checks.resolve_seed(self.seed)
        threads.count(self.num_threads)

    def _defaults(self) -> dict[str, Any]:
        return type(self)().get_params()

    def __repr__(self) -> str:
        defaults = self._defaults()
        changed = sorted(item for item in self.get_params().items() if item[1] != defaults[item[0]])
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    def _run[Result](self, work: Callable[[], Result], blas: bool = True) -> Result:
        """Does the work with this model's threads and progress bars."""
        with threads.using(self.num_threads, blas), progress.shown(self.verbose):
            return work()

    def _draft(self, seed: int | None) -> Self:
        """An unfitted copy with its seed settled. Fitting that leaves this estimator as it was
        after a failure or an interrupt."""
        draft = type(self)(**self.get_params())
        draft.check_parameters()
        draft.seed_ = checks.resolve_seed(seed)
        draft.fitted_with_ = {k: v for k, v in self.get_params().items() if k not in self.run_only}
        return draft

    def _adopt(self, draft: Self, state: Any) -> None:
        self.seed_: int = draft.seed_
        self.fitted_with_: dict[str, Any] = draft.fitted_with_
        self.state_ = state

    def _as_fitted(self) -> Self:
        """This estimator with the parameters of its fit, whatever has been set since."""
        if not hasattr(self, "state_"):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"this {type(self).__name__} is not fitted; call fit or load")
        fitted = type(self)(**self.get_params() | self.fitted_with_)
        fitted._adopt(self, self.state_)
        return fitted

    def _rng(self, purpose: int) -> np.random.Generator:
        return np.random.default_rng([self.seed_, 0, purpose])

    def save(self, path: StrPath) -> None:
        """Writes the parameters and all that was learned, as arrays and JSON; never a pickle.

        Args:
            path: The file; the usual extension is `.ggm`.

        Example:
            >>> gg.Embedder(dim=4).fit(gg.Graph.from_edges([0, 1], [1, 2])).save("model.ggm")
        """
        store.save(path, "model", *self._stored())

    def _fingerprint(self) -> str:
        """A hash of all that `save` writes."""
        return store.checksum(*self._stored())

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays: dict[str, Array] = {}
        description = {
            "state": records.to_stored(self._as_fitted().state_, "state", arrays),
            "model": self.tag,
            "parameters": self.fitted_with_,
            "seed": self.seed_,
        }
        return description, arrays

    @classmethod
    def load(cls, path: StrPath, device: str = "auto") -> Self:
        """Opens a saved model of this kind.

        Args:
            path, device: As for `load_model`.

        Example:
            >>> gg.Embedder(dim=4).fit(gg.Graph.from_edges([0, 1], [1, 2])).save("model.ggm")
            >>> gg.Embedder.load("model.ggm").dim
            4
        """
        with store.opened(path, "model") as file:
            if (found := file.value("model", str)) != cls.tag:
                raise ValueError(f"this file holds a {found}, not a {cls.__name__}")
            return cls._from_file(file, device)

    @classmethod
    def _from_file(cls, file: store.Contents, device: str) -> Self:
        """The fitted model that a file of any version holds."""
        stored_parameters, stored_state = migrations.parameters_and_state(file)
        state = records.from_stored(stored_state, cls.state_type, file)
        parameters = {
            k: tuple(v) if isinstance(v, list) else v for k, v in stored_parameters.items()
        }
        if "device" in cls.run_only:
            parameters["device"] = device
        model = cls().set_params(**parameters)
        try:
            draft = model._draft(file.value("seed", int))
        except TypeError as error:
            raise ValueError(f"not a valid file: {error}") from error
        model._adopt(draft, state)
        model._check_state()
        return model

    @abstractmethod
    def _check_state(self) -> None:
        """Fails with a `ValueError` if a loaded state does not fit the parameters."""
