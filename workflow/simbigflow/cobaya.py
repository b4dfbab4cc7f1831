"""A likelihood for cobaya (Torrado & Lewis 2021), which is the optional extra `cobaya`."""

from cobaya.likelihood import Likelihood

from simbigflow.likelihood import MarginalLikelihood

__all__ = ["StoredPosterior"]


class StoredPosterior(Likelihood):
    """`MarginalLikelihood` of the file `posterior`. It asks for its `parameters` by our names."""

    posterior: str = ""
    parameters: list[str] | None = None

    def initialize(self) -> None:
        self._likelihood = MarginalLikelihood(self.posterior, self.parameters)

    def get_requirements(self) -> dict[str, None]:
        return dict.fromkeys(self._likelihood.names)

    def logp(self, **ignored: float) -> float:
        names = self._likelihood.names
        return self._likelihood({name: self.provider.get_param(name) for name in names})
