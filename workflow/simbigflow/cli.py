"""The `simbigflow` command. Each subcommand imports only what it needs, so that all start fast."""

import argparse
from collections.abc import Callable, Sequence
from glob import escape
from pathlib import Path

from simbigflow.errors import plain_errors, reading

__all__ = ["main"]

_INPUTS = ("galaxies", "randoms", "path", "table", "model")  # the arguments that name files to read
_RESULTS = {
    "power": "power", "bispectrum": "bispectrum", "halos": "halos", "box-power": "table",
    "train": "model", "sample": "posterior",
}  # fmt: skip


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parser().parse_args(arguments)
    with plain_errors():
        if "out" in options:
            _protect_files(options)
        options.run(options)


def _protect_files(options: argparse.Namespace) -> None:
    from simbigflow.store import refuse_other_kind, refuse_overwrite

    inputs = [Path(getattr(options, name)) for name in _INPUTS if name in options]
    # One numbered part of a file, such as group_tab_003.0, stands for all its parts.
    numbered = [path for path in inputs if path.suffix[1:].isdigit()]
    parts = [part for path in numbered for part in path.parent.glob(f"{escape(path.stem)}.[0-9]*")]
    refuse_overwrite(options.out, *inputs, *parts)
    refuse_other_kind(options.out, options.kind)


def _power(options: argparse.Namespace) -> None:
    from simbigflow.statistics.power import power

    _measure(options, power, ["k_low", "k", "modes", "p0", "p2", "p4"])


def _bispectrum(options: argparse.Namespace) -> None:
    from simbigflow.statistics.bispectrum import bispectrum

    _measure(options, bispectrum, ["k1", "k2", "k3", "b0", "q0"])


def _measure(options: argparse.Namespace, statistic: Callable, names: list[str]) -> None:
    from simbigflow.statistics.catalogs import read_fluctuation
    from simbigflow.store import write_csv

    fluctuation = read_fluctuation(
        options.galaxies, options.randoms, options.k_max,
        options.weights, options.nbar_column, options.omega_m,
    )  # fmt: skip
    columns = statistic(fluctuation, options.k_max).columns()
    write_csv(options.out, {name: columns[name] for name in names})


def _halos(options: argparse.Namespace) -> None:
    from simbigflow.halos.read import read_halos

    halos = read_halos(options.path, options.redshift, options.box_size, min_mass=options.min_mass)
    halos.save(options.out)
    print(f"{len(halos.mass)} hosts in {halos.box_size:g} Mpc/h at z = {halos.redshift:.3g}")


def _box_power(options: argparse.Namespace) -> None:
    from simbigflow.forward.box_power import write_box_power

    write_box_power(options.table, options.out, options.k_max, options.seed)


def _train(options: argparse.Namespace) -> None:
    from simbigflow.inference import Model, train
    from simbigflow.table import Selection

    names = ("k_max", "recipe", "seed", "held_out", "max_epochs", "threads", "device")
    given = {name: value for name in names if (value := getattr(options, name)) is not None}
    if options.k_min or options.drop or options.k_max_of:
        given["selection"] = Selection(options.k_min, tuple(options.drop), dict(options.k_max_of))
    if options.like:
        like = Model.load(options.like)
        settings = {name: like.provenance[name] for name in ("seed", "held_out", "max_epochs")}
        same_data = {} if options.k_max else {"selection": like.layout}
        given = settings | {"k_max": like.layout.k_max, "recipe": like.recipe} | same_data | given
    train(options.table, **given).save(options.out)


def _sample(options: argparse.Namespace) -> None:
    from simbigflow.inference import Model, sample

    model = Model.load(options.model)
    flagged = sample(model, options.table, options.out, samples=options.samples, seed=options.seed)
    for row, reasons in list(flagged.items())[:20]:
        print(f"Failed: row {row} is unlike the training mocks: {'; '.join(reasons)}")
    print(f"{len(flagged)} row(s) are unreliable; the file's metadata lists them.")
    print("Not tested: no mocks were tried. The workflow's default target does that.")


def _init(options: argparse.Namespace) -> None:
    from simbigflow.workdir import init

    init(options.folder)
    print(f"In {options.folder}, run `snakemake --cores all`, or read docs/tutorial.md.")


def _status(options: argparse.Namespace) -> None:
    from snakemake.cli import parse_config

    from simbigflow.config.load import load_config
    from simbigflow.pipeline.status import status

    with reading("--config"):
        typed = parse_config(options.config)
    text, passed = status(load_config(*options.configfile, typed))
    print(text)
    if not passed:
        raise SystemExit(1)


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def _limit(text: str) -> tuple[str, float]:
    name, k_max = text.split("=")
    return name, _within(0.01, 5)(k_max)


def _within(low: float, high: float, kind: type = float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= kind(text) <= high:
            raise argparse.ArgumentTypeError(f"must be from {low:g} to {high:g}, but is {text}")
        return kind(text)

    return number


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="simbigflow", description="Single stages of the SimBIG workflow, on your own files."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable, summary: str, out: str | None = None) -> Callable:
        subparser = commands.add_parser(name, help=summary, description=summary)
        subparser.set_defaults(run=run)
        if out:
            subparser.set_defaults(kind=_RESULTS[name])
            subparser.add_argument("--out", required=True, metavar=out, help="the file to write")
        return subparser.add_argument

    add = command("init", _init, "Set up a folder in which to run the workflow.")
    add("folder", metavar="DIR")

    add = command("status", _status, "Show how far a run is; exit with 1 unless all passed.")
    add("--configfile", nargs="+", default=[], metavar="FILE", help="as given to snakemake")
    add("--config", nargs="+", default=[], metavar="KEY=VALUE", help="likewise")

    for add in (
        command("power", _power, "Measure P0, P2 and P4 of a survey.", "FILE.csv"),
        command("bispectrum", _bispectrum, "Measure B0 and Q0 of a survey.", "FILE.csv"),
    ):
        add("galaxies", help="FITS, Parquet or CSV, with RA, DEC and Z")
        add("randoms", help="the same, for the randoms")
        add(
            "--weights", type=_names, default=[],
            metavar="COLUMN,...", help="completeness weights, which multiply; FKP's are added",
        )  # fmt: skip
        add("--nbar-column", metavar="COLUMN", help="in (h/Mpc)^3 (default: estimate it)")
        add("--k-max", type=_within(0.02, 5), default=0.5, help="in h/Mpc (default: %(default)s)")
        add("--omega-m", type=_within(0.01, 1), default=0.3175, help="for distances (%(default)s)")

    add = command("halos", _halos, "Convert a halo file to host halos.", "FILE.parquet")
    add("path", help="a Rockstar list, FoF groups, a CompaSO folder, or Parquet, FITS or CSV")
    add("--redshift", type=_within(0, 100), metavar="Z", help="if the file does not state it")
    add("--box-size", type=_within(1, 1e5), metavar="L", help="in Mpc/h, likewise")
    add("--min-mass", type=_within(0, 1e16), default=0, metavar="M", help="in Msun/h")

    add = command(
        "box-power", _box_power, "Simulate periodic boxes and measure them.", "FILE.parquet"
    )
    add("table", help="a row of 14 parameters for each box; a list column k gives its bins")
    add("--k-max", type=_within(0.02, 1.5), default=0.5, help="without a k column (%(default)s)")
    add("--seed", type=_within(0, 2**31, int), default=0)

    add = command("train", _train, "Train a flow on a table of mocks.", "MODEL")
    add("table", help="Parquet, with sim, the parameters, nbar, k, p0, p2 and p4")
    add("--k-max", type=_within(0.01, 5), help="in h/Mpc (default: all of the table)")
    add("--recipe", choices=["default", "paper"])
    add("--seed", type=_within(0, 2**31, int), help="default: 0")
    add("--held-out", type=_within(0, 0.5), metavar="SHARE", help="of the boxes (default: none)")
    add("--max-epochs", type=_within(1, 1e6, int), metavar="N")
    add("--k-min", type=_within(0, 5), default=0.0, help="in h/Mpc")
    add("--drop", type=_names, default=[], metavar="NAME,...", help="vectors, statistics or nbar")
    add(
        "--k-max-of", type=_limit, nargs="+", default=[], metavar="NAME=K",
        help="a vector's or a statistic's own k_max",
    )  # fmt: skip
    add("--like", metavar="MODEL", help="take the options above from this flow")
    add("--threads", type=_within(1, 1024, int), default=1)
    add("--device", default="cpu", help="cpu or cuda")

    add = command("sample", _sample, "Sample the posterior of each row.", "FILE.parquet")
    add("model", help="from `simbigflow train`")
    add("table", help="Parquet, with nbar, k, p0, p2 and p4")
    add("--samples", type=_within(1, 1e7, int), default=10_000, metavar="N", help="for each row")
    add("--seed", type=_within(0, 2**31, int), default=0)
    return parser
