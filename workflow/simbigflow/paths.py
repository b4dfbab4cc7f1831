"""Where every result lies. results/README.md says what each is."""

from dataclasses import dataclass

__all__ = ["SUMMARY_FILES", "UNBLINDED_FILES", "ResultPaths"]

Number = int | float | str  # or a Snakemake wildcard

SUMMARY_FILES = (
    "summary.csv", "summary.tex", "methods.tex", "verdict.txt", "coverage.csv", "fit.csv",
    *(f"{name}.{kind}" for name in ("corner", "validation", "fit") for kind in ("png", "pdf")),
)  # fmt: skip
# A blinded run leaves these out.
UNBLINDED_FILES = (
    "plane.png", "plane.pdf",
    "chain.txt", "chain.paramnames", "chain.ranges", "chain.properties.ini",
)  # fmt: skip


@dataclass(frozen=True)
class ResultPaths:
    root: str

    def survey(self, name: str) -> str:
        return f"{self.root}/survey/{name}"

    @property
    def geometry(self) -> str:
        return self.survey("geometry.arrow")

    @property
    def builtin_masks(self) -> list[str]:
        return [self.survey("builtin_footprint.ply"), self.survey("builtin_veto.ply")]

    @property
    def window(self) -> str:
        return self.survey("window.arrow")

    def placement(self, box_size: Number) -> str:
        return self.survey(f"placement-{str(box_size).removesuffix('.0')}.json")

    def rockstar(self, box: str) -> str:
        return f"{self.root}/rockstar/{box}.list"

    def converted(self, pattern: str, sim: Number) -> str:
        return f"{self.root}/converted/{pattern}/{sim}"

    def halos(self, suite: str, sim: Number) -> str:
        return f"{self.root}/halos/{suite}/{sim}.parquet"

    def mock(self, kind: str, suite: str, sim: Number, draw: int) -> str:
        """`kind` is catalogs, or the name of a statistic."""
        return f"{self.root}/{kind}/{suite}/{sim}/{draw}.parquet"

    def table(self, statistics: str, suite: str) -> str:
        return f"{self.root}/tables/{statistics}/{suite}.parquet"

    def inference(self, analysis: str, k_max: Number, name: str) -> str:
        return f"{self.root}/inference/{analysis}/kmax-{k_max}/{name}"

    def report(self, name: str) -> str:
        return f"{self.root}/report/{name}"

    def nbodykit(self, name: str) -> str:
        return f"{self.root}/nbodykit/{name}"

    def log(self, job: str) -> str:
        return f"{self.root}/logs/{job}.log"

    def benchmark(self, job: str) -> str:
        return f"{self.root}/benchmarks/{job}.tsv"

    def record(self, result: str) -> str:
        return f"{self.root}/records/{result}.json"
