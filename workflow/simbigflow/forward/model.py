"""The one chain from parameters to halos, galaxies, a catalog and its statistics."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

import numpy as np
from tqdm.auto import tqdm

from simbigflow.config.load import load_config
from simbigflow.config.samples import samples_of
from simbigflow.config.sections import Config
from simbigflow.cosmology import Cosmology
from simbigflow.errors import InputError
from simbigflow.forward.box_size import with_box_size
from simbigflow.forward.dataset import Measured, gather
from simbigflow.forward.epochs import observe_lightcone
from simbigflow.forward.instrument import Instrument
from simbigflow.forward.suites import model_parameters, statistics_of, suites_of
from simbigflow.galaxies.occupation import ZHENG07, Occupation
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.sources import HaloSource, Lightcone, joined
from simbigflow.parameters import Parameters, Prior, names_of
from simbigflow.seeds import Seeds
from simbigflow.statistics import Measurement, Statistic, load_statistic
from simbigflow.statistics.fkp import AnyCatalog, AnyWindow
from simbigflow.store import PathLike
from simbigflow.survey.observe import Survey
from simbigflow.table import Table

__all__ = ["ForwardModel"]

_MARGIN = 1.15  # a factor; the share of a box's galaxies that is seen varies less between its draws


@dataclass(frozen=True)
class ForwardModel:
    """Mocks of one suite. `priors` replace those that the occupation and the statistics declare.

    A mock depends only on its parameters and on (`seed`, `suite`, its box's number, its draw).
    `window` is needed only to measure.
    """

    source: HaloSource
    survey: Survey
    window: AnyWindow | None = None
    occupation: Occupation = ZHENG07
    statistics: Sequence[Statistic] = field(default_factory=lambda: [load_statistic("power")])
    priors: Mapping[str, Prior] = field(default_factory=dict)
    seed: int = 1
    suite: str = "training"
    min_galaxies: int = 1000
    _last_box: dict[tuple, list[Hosts]] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def from_config(
        cls,
        *overlays: Config | PathLike | Mapping[str, object],
        suite: str = "training",
        sample: str | None = None,
    ) -> "ForwardModel":
        """The model that the workflow has for `suite`, given these files or dicts of settings.

        If the config has several samples, `sample` names one.
        """
        parsed = [overlay for overlay in overlays if isinstance(overlay, Config)]
        config = parsed[0] if parsed else load_config(*overlays)  # type: ignore[arg-type]
        if sample and sample not in config.samples:
            raise InputError(f"the config has no sample called {sample}")
        config = with_box_size(samples_of(config)[sample] if sample else config)
        if suite not in (suites := suites_of(config)):
            raise InputError(f"the config has no suite of mocks called {suite}")
        own, instrument = suites[suite], Instrument(config)
        return cls(
            joined([each.source for each in own.epochs]), instrument.survey(own.source),
            instrument.window, own.occupation, list(statistics_of(config).values()), own.priors,
            config.mock_seed, suite, config.measurement.min_galaxies,
        )  # fmt: skip

    @cached_property
    def parameters(self) -> Parameters:
        return model_parameters(self.source, self.occupation, self.statistics, self.priors)

    def mock(
        self, parameters: Mapping[str, float] | None = None, seed: int = 0, draw: int = 0
    ) -> AnyCatalog:
        """A catalog of box number `seed`. Parameters that are left out are drawn from the prior.

        With none given, it is the workflow's mock of that box and draw. Its `about["parameters"]`
        has their values. The last box is kept, so further draws of it are quick.
        """
        given = {name: float(value) for name, value in (parameters or {}).items()}
        for name, value in given.items():
            if name not in self.parameters:
                raise InputError(f"{name} is not one of {', '.join(self.parameters)}")
            self.parameters[name].check(Prior(value, value))
        seeds, values, epochs = self._draw(given, seed, draw)
        hosts = epochs[len(epochs) // 2]
        catalog: AnyCatalog
        if len(epochs) > 1:
            catalog = observe_lightcone(self.survey, epochs, self.occupation, values, seeds)
        else:
            galaxies = hosts.populate(values, seeds.stream("galaxies"), self.occupation)
            catalog = self.survey.observe(galaxies, Cosmology.of(values), seeds)
        about = {
            **catalog.about, "address": asdict(seeds), "parameters": values,
            "approximate": hosts.halos.approximate, "box": asdict(hosts.halos.summary),
        }  # fmt: skip
        return replace(catalog, about=about)

    def measure(self, catalog: AnyCatalog) -> dict[str, Measurement]:
        """Each statistic by its name, before any nuisance term."""
        return {each.name: each.measure(catalog, self._window) for each in self.statistics}

    def table(
        self,
        simulations: int | Iterable[int],
        draws: int,
        nbar: tuple[float, float] | None = None,
    ) -> Table:
        """Mocks from the prior: `draws` for each of so many boxes, or of those numbered.

        With `nbar`, a range in (h/Mpc)^3, only those of that density are kept. That is a choice by
        the data, so the posterior of an observation within the range stays the same.
        """
        boxes = range(simulations) if isinstance(simulations, int) else list(simulations)
        mocks = (
            m for box in tqdm(boxes, "boxes", disable=None) for m in self.mocks(box, draws, nbar)
        )
        table = self._gather(mocks, self.source)
        if nbar:
            table.metadata |= {"nbar_range": list(nbar), "draws": len(boxes) * draws}
        return table

    def mocks(
        self, box: int, draws: int, nbar: tuple[float, float] | None = None
    ) -> Iterator[AnyCatalog]:
        """Those of a box's first `draws` that have a density in the range `nbar`.

        A draw is not even made if its HOD gives far too many galaxies or too few. One pilot mock
        tells what share of a box's density the survey sees.
        """
        if not nbar:
            yield from (self.mock({}, box, draw) for draw in range(draws))
            return
        low, high = nbar
        if not 0 < low < high:
            raise InputError(
                f"the range of nbar must rise from above 0, but is {low:g} to {high:g}"
            )
        found = (self._draw({}, box, draw) for draw in range(draws))
        density = (
            np.array([h[len(h) // 2].density(v, self.occupation) for _, v, h in found]) + 1e-30
        )
        pilot = int(np.abs(np.log(density**2 / (low * high))).argmin())
        first = self.mock({}, box, pilot)
        expected = density * self._window.nbar(first) / density[pilot]
        for draw in np.flatnonzero((expected > low / _MARGIN) & (expected < high * _MARGIN)):
            catalog = first if draw == pilot else self.mock({}, box, int(draw))
            if low <= self._window.nbar(catalog) <= high:
                yield catalog

    def observation(self, *catalogs: AnyCatalog) -> Table:
        """A row for each of these catalogs, real or mock."""
        return self._gather(catalogs, None)

    def _draw(
        self, given: dict[str, float], box: int, draw: int
    ) -> tuple[Seeds, dict[str, float], list[Hosts]]:
        """A mock's address, its parameters with those `given`, and its halos at each epoch."""
        seeds, of_box = Seeds(self.seed, self.suite, box, draw), self.source.values(box)
        drawn = {
            name: seeds.sample(name, self.parameters[name].prior)
            for name in names_of(self.parameters, "galaxies")
        }
        values = of_box | drawn | given
        return seeds, values, self._hosts(box, {name: values[name] for name in of_box})

    def _gather(self, catalogs: Iterable[AnyCatalog], source: HaloSource | None) -> Table:
        window, least = self._window, self.min_galaxies
        measured = ([Measured.of(c, s, window, least) for s in self.statistics] for c in catalogs)
        return gather(measured, self.statistics, self.parameters, least, window.k_max, source)

    @property
    def _window(self) -> AnyWindow:
        if self.window is None:
            raise InputError("this model has no window, so it cannot measure")
        return self.window

    def _hosts(self, simulation: int, values: dict[str, float]) -> list[Hosts]:
        if (key := (simulation, *values.values())) not in self._last_box:
            self._last_box.clear()
            epochs = self.source.epochs if isinstance(self.source, Lightcone) else [self.source]
            self._last_box[key] = [Hosts(each.halos(simulation, values)) for each in epochs]
        return self._last_box[key]
