"""Spectra of built-in periodic boxes for a table of parameters."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from tqdm import tqdm

from simbigflow import store
from simbigflow.cosmology import COSMOLOGICAL, Cosmology
from simbigflow.errors import InputError
from simbigflow.galaxies.catalog import Galaxies
from simbigflow.galaxies.populate import Hosts
from simbigflow.halos.simulation import simulate
from simbigflow.inputs import is_parquet, read_numbers, require
from simbigflow.seeds import Seeds
from simbigflow.standard import HOD, PAPER
from simbigflow.statistics import UNITS
from simbigflow.statistics.multipoles import bin_edges
from simbigflow.statistics.periodic import BoxWindow
from simbigflow.statistics.power import power
from simbigflow.survey.periodic import BoxSurvey

__all__ = ["box_spectra", "spectrum_of", "write_box_power"]

REDSHIFT = 0.5
MIN_K, MAX_K = 0.0062, 1.5  # h/Mpc


def write_box_power(table: store.PathLike, out: store.PathLike, k_max: float, seed: int) -> None:
    """One output row for each row of `table`, in its own bins if it has a list column `k`."""
    columns = read_numbers(table, [*COSMOLOGICAL, *HOD], ["sim"])
    for name in (*COSMOLOGICAL, *HOD):
        values, (low, high) = columns[name], PAPER[name].valid
        require(table, name, values, (values >= low) & (values <= high), f"from {low} to {high}")
    rows: list[dict[str, Any]] = pa.table(columns).to_pylist()
    if is_parquet(table) and "k" in pq.read_schema(table).names:
        for number, k in enumerate(pq.read_table(table, columns=["k"])["k"].to_pylist()):
            if k is not None and not _are_bins(np.array(k)):
                raise InputError(
                    f"{table}: k in row {number + 1} must be a rising list of two or more numbers, "
                    f"from {MIN_K:.4f} (the box's longest wave) to {MAX_K} h/Mpc"
                )
            rows[number]["k"] = k and np.array(k, dtype=float)

    for number, spectrum in tqdm(box_spectra(rows, k_max, seed), total=len(rows), unit="row"):
        rows[number] |= spectrum | {"sim": int(rows[number].get("sim", number))}
    metadata = {"approximate": True, "seed": seed, "units": UNITS}
    store.write_table(out, pa.Table.from_pylist(rows), "table", metadata)


def box_spectra(
    rows: Sequence[dict[str, Any]], k_max: float = 0.5, seed: int = 0
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's number with its nbar, k, p0, p2 and p4.

    Rows with the same cosmology and `sim` share a box. Without `sim`, each has its own.
    """
    boxes: dict[tuple[Cosmology, int], list[int]] = {}
    for number, row in enumerate(rows):
        cosmology = Cosmology.of(row)
        boxes.setdefault((cosmology, int(row.get("sim", number))), []).append(number)
    for (cosmology, simulation), numbers in boxes.items():
        seeds = Seeds(seed, f"box {tuple(cosmology.values().values())}", simulation)
        hosts = Hosts(simulate(cosmology, seeds.stream("halos"), z=REDSHIFT))
        for draw, number in enumerate(numbers):
            hod = {name: float(rows[number][name]) for name in HOD}
            galaxies = hosts.populate(hod, seeds.stream(f"galaxies {draw}"))
            if len(galaxies.host) < 2:
                raise InputError(f"row {number + 1}: this HOD gives no galaxies")
            yield number, spectrum_of(galaxies, cosmology, rows[number].get("k"), k_max)


def spectrum_of(
    galaxies: Galaxies, cosmology: Cosmology, centres: np.ndarray | None, k_max: float = 0.5
) -> dict[str, Any]:
    """nbar, k, p0, p2 and p4 along z, in bins round `centres`, or else up to `k_max`."""
    catalog = BoxSurvey(REDSHIFT).observe(galaxies, cosmology, Seeds(0))
    edges = bin_edges(k_max) if centres is None else _edges_around(centres)
    window = BoxWindow(galaxies.box_size, edges[-1])
    found = power(window.fluctuation(catalog), window.k_max, edges)
    # A bin that holds no mode of the box is interpolated.
    k = found.k if centres is None else centres
    at = found.k if len(k) == len(found.k) else k
    spectrum = {name: np.interp(at, found.k, v) for name, v in found.vectors.items()}
    return {"nbar": window.nbar(catalog), "k": k, **spectrum}


def _are_bins(k: np.ndarray) -> bool:
    is_list = k.dtype.kind in "fi" and k.ndim == 1 and len(k) > 1
    return is_list and bool((np.diff([MIN_K, *k, MAX_K]) > 0).all())


def _edges_around(centres: np.ndarray) -> np.ndarray:
    """Edges halfway between the bins' mean k."""
    padded = np.array([2 * centres[0] - centres[1], *centres, 2 * centres[-1] - centres[-2]])
    return (padded[1:] + padded[:-1]) / 2
