"""A trained posterior estimator, and its file."""

import json
from dataclasses import asdict
from importlib.metadata import version
from zipfile import BadZipFile

import numpy as np
import pandas as pd
import torch
from sbi.inference import DirectPosterior

from simbigflow.errors import InputError, reading
from simbigflow.inference.estimator import Estimator
from simbigflow.inference.guard import Guard
from simbigflow.inference.prior import JointPrior
from simbigflow.inference.recipes import Recipe
from simbigflow.inference.satellites import SatelliteShare
from simbigflow.parameters import Parameters, priors_of
from simbigflow.standard import describe, stated
from simbigflow.store import Metadata, PathLike, check_header, header, whole_file
from simbigflow.table import Layout, Table
from simbigflow.validation.fit import goodness_of_fit

__all__ = ["Model"]

_KIND = "model"


class Model:
    """What `train` returns. `provenance` says which table and seed it came from."""

    def __init__(
        self, recipe: Recipe, layout: Layout, parameters: Parameters, provenance: Metadata
    ) -> None:
        self.recipe, self.layout, self.provenance = recipe, layout, provenance
        self.parameters, self.priors = parameters, priors_of(parameters)
        self.estimator = Estimator(recipe, layout, JointPrior(self.priors), provenance).eval()
        self.guard = Guard(layout, provenance["rows"])
        self._stored = torch.nn.ModuleDict({"estimator": self.estimator, "guard": self.guard})
        self.satellites = None
        if provenance.get("satellites"):
            with torch.random.fork_rng(devices=[]):  # so that the flows do not depend on it
                self.satellites = SatelliteShare(len(self.estimator.prior.free))
            self._stored["satellites"] = self.satellites

    def posterior(self) -> DirectPosterior:
        """sbi's posterior over `parameters`, in their order. Its `x` is a row of `data`."""
        return DirectPosterior(self.estimator, self.estimator.prior, enable_transform=False)

    def data(self, table_path: PathLike | Table) -> torch.Tensor:
        """A table's data vectors, one a row, in physical units and cut at this model's k_max."""
        return torch.from_numpy(Table.of(table_path).data(self.layout)).float()

    def objections(self, table: Table) -> list[list[str]]:
        """For each row, the reasons not to trust its posterior; none if it is like the mocks."""
        reasons = self.guard.objections(torch.from_numpy(table.data(self.layout)).float())
        ours, theirs = self.provenance["fingerprint"], table.metadata.get("fingerprint")
        if ours and theirs and ours != theirs:
            return [["it was measured with other settings than the mocks", *row] for row in reasons]
        return reasons

    def goodness_of_fit(self, training: Table, observation: Table) -> pd.DataFrame:
        """Residuals and a p-value for each vector of the first row of `observation`."""
        with torch.no_grad():
            mocks, observed = (self.data(table) for table in (training, observation))
            guesses, own = (
                self.estimator.summary(data).centre().numpy() for data in (mocks, observed)
            )
        return goodness_of_fit(
            self.layout, mocks.double().numpy(), guesses, training.simulations(),
            observed[0].double().numpy(), own[0],
        )  # fmt: skip

    def save(self, path: PathLike) -> None:
        """Write a NumPy .npz archive: the weights, and JSON text under `metadata`."""
        metadata = {
            "recipe": asdict(self.recipe),
            "layout": asdict(self.layout),
            **describe(self.parameters),
            "provenance": self.provenance,
            "versions": {name: version(name) for name in ("sbi", "torch", "zuko")},
        }
        arrays = {name: value.numpy() for name, value in self._stored.state_dict().items()}
        with whole_file(path) as partial, partial.open("wb") as file:
            np.savez(file, metadata=json.dumps(header(_KIND, metadata)), **arrays)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Read what `save` wrote. Nothing in the file is unpickled."""
        with reading(path):
            try:
                with np.lib.npyio.NpzFile(path, allow_pickle=False) as archive:  # type: ignore[arg-type]
                    arrays = dict(archive)
            except BadZipFile as error:
                raise InputError(f"{path}: not a whole simbigflow model file: {error}") from error
            metadata = check_header(path, json.loads(str(arrays.pop("metadata", "{}"))), _KIND)
        try:
            with torch.random.fork_rng(devices=[]):
                model = cls(
                    Recipe.from_dict(metadata["recipe"]),
                    Layout(**metadata["layout"]),
                    stated(metadata),
                    metadata["provenance"],
                )
            model._stored.load_state_dict({k: torch.from_numpy(v) for k, v in arrays.items()})
        except (KeyError, TypeError, RuntimeError) as error:
            raise InputError(
                f"{path}: the model cannot be rebuilt from its settings and weights "
                f"(written with {metadata.get('versions')}): {error}"
            ) from error
        return model
