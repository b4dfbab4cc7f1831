"""The one chain from parameters to halos, galaxies, a catalog and its statistics."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property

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
        box_density: tuple[float, float] | None = None,
    ) -> Table:
        """Mocks from the prior: `draws` for each of so many boxes, or of those numbered.

        With `box_density`, a range in (h/Mpc)^3, only the draws of `draws_within` are made. The
        posterior stays the same for an observation whose density is well inside that range.
        """
        boxes = range(simulations) if isinstance(simulations, int) else list(simulations)
        mocks = (
            self.mock({}, box, draw)
            for box in tqdm(boxes, "boxes", disable=None)
            for draw in (
                self.draws_within(box_density, box, draws) if box_density else range(draws)
            )
        )
        table = self._gather(mocks, self.source)
        if box_density:
            table.metadata |= {"box_density": list(box_density), "draws": len(boxes) * draws}
        return table

    def draws_within(self, box_density: tuple[float, float], seed: int, draws: int) -> list[int]:
        """Of a box's first `draws`, those whose HOD gives it so many galaxies per (Mpc/h)^3."""
        low, high = box_density
        found = (self._draw({}, seed, draw) for draw in range(draws))
        return [
            seeds.draw
            for seeds, values, epochs in found
            if low < epochs[len(epochs) // 2].density(values, self.occupation) < high
        ]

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
