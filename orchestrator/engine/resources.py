"""Share this machine out among jobs."""

import math
import shutil
from dataclasses import dataclass

from orchestrator.errors import InputError


@dataclass(frozen=True)
class Resources:
    workers: int
    cpus: float  # for each job
    gpus: float
    machine_gpus: int

    @property
    def threads(self) -> int:
        return math.ceil(self.cpus)

    @property
    def device(self) -> str:
        return "cuda" if self.gpus else "cpu"


def this_machine() -> tuple[int, int]:
    """The CPUs and GPUs that this process may use, within any container or affinity limit."""
    from joblib import cpu_count

    if not shutil.which("nvidia-smi"):  # spares importing torch
        return cpu_count(), 0
    import torch

    return cpu_count(), torch.cuda.device_count()


def share_out(machine: tuple[int, int], workers: int | None, cpus: float | None, gpus: float | None) -> Resources:
    """What is not given is chosen to fill the machine. More `workers` than CPUs take turns on them."""
    all_cpus, all_gpus = machine
    for option, asked, present in (("cpus", cpus, all_cpus), ("gpus", gpus, all_gpus)):
        if asked and asked > present:
            raise InputError(f"--{option} {asked:g} is for each job, and this machine has {present}. Ask for fewer.")
    if gpus is None:
        gpus = 1 / math.ceil((workers or 1) / all_gpus) if all_gpus else 0
    if gpus > 1 and gpus % 1:
        raise InputError(f"--gpus {gpus:g}: give a share of one GPU, or a whole number of them.")
    gpu_places = math.inf if not gpus else all_gpus * int(1 / gpus + 1e-9) if gpus < 1 else all_gpus // gpus
    if workers and workers > gpu_places:
        raise InputError(f"--workers {workers} with --gpus {gpus:g} needs more than this machine's {all_gpus} GPUs.")
    workers = workers or int(min(gpu_places, all_cpus / (cpus or 1)))
    # Ray counts in ten-thousandths, and a share that it rounded up would not fit.
    return Resources(workers, cpus or max(1, all_cpus // workers), math.floor(gpus * 10_000) / 10_000, all_gpus)
