"""How much memory this process may still take."""

import os
from pathlib import Path

import psutil

__all__ = ["usable_memory"]

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_memory() -> tuple[float, str]:
    """The tightest limit in bytes, and whose it is."""
    limits = [(float(psutil.virtual_memory().available), "this machine")]
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        limits.append((float(limit), "this container"))
    per_node, per_cpu, cpus = (
        float(os.environ.get(f"SLURM_{name}") or 0)
        for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE")
    )
    if megabytes := per_node or per_cpu * cpus:
        limits.append((megabytes * 2**20, "this SLURM job"))
    return min(limits)
