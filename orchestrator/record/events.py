"""The events of a record. A field may be added with a default; any other change needs a new `FORMAT`."""

import time
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, TypeAdapter

from orchestrator.credentials import redact

FORMAT = 1

Metrics = dict[str, float]
Text = Annotated[str, AfterValidator(redact)]
Mode = Literal["max", "min"]
SamplerName = Literal["auto", "gp", "tpe", "random", "grid"]
Purpose = Literal["search", "confirm", "probe", "test"]
Status = Literal["running", "finished", "interrupted", "failed"]
# lost: the worker died. aborted: the sweep cannot go on. rejected: the same, because of bad input.
# deferred: it needs a stage that another job is computing, and has given its worker back.
Outcome = Literal["paused", "complete", "diverged", "failed", "lost", "deferred", "aborted", "rejected"]


class Value(BaseModel):
    model_config = ConfigDict(frozen=True, ser_json_inf_nan="strings")


class Definition(Value):
    """What makes two runs of a command the same sweep, apart from the code."""

    name: str
    metric: str
    mode: Mode
    space: list[dict[str, Any]]
    epochs: int | None = None
    seeds: int = 3
    confirm: int = 3
    folds: int = 1
    sampler: str = "auto"
    prune: bool = True
    seed: int = 0
    split_seed: int = 0
    data: str | None = None  # a digest of the data's content
    warm_start: str | None = None  # the id of the sweep that it learns from


class Limits(Value):
    trials: int | None = None
    budget: int | None = None
    seconds: float | None = None


class Data(Value):
    """What was made of the data file. `split` holds subject ids, so it stays in the sweep's folder."""

    simulated: bool
    labels: tuple[str, ...] | None
    rows: dict[str, int]
    left_out: dict[str, int]
    split: dict[str, list[str]]


class History(Value):
    """What a warm start takes from an earlier sweep."""

    configurations: list[dict[str, Any]]  # best first
    split: dict[str, list[str]] = {}  # every subject that it, or a sweep before it, placed


class Origin(Value):
    """Where `replay` finds the code and the data. Paths stay in the sweep's folder."""

    trainable: str | None  # None for a function that was handed over in memory
    data: str | None
    folder: str  # the working folder
    threads: str | None  # OMP_NUM_THREADS in the jobs, on which rounding depends


class Job(Value):
    """Take one training (a configuration, a seed and a fold) to epoch `stop`, or to its end when that is None."""

    id: int
    trial: int
    purpose: Purpose = "search"
    replicate: int = 0
    fold: int = 0
    stop: int | None = None
    resume: bool = False  # whether a checkpoint may be used
    defer: bool = False  # whether it should give up its worker rather than wait for another job's stage
    attempt: int = 0
    members: tuple[int, ...] = ()  # for a test: the replicates to score


class StageUse(Value):
    name: str
    key: str
    epochs: int
    seconds: float
    computed: bool
    given: tuple[str, ...] = ()  # the parameters whose values were among its arguments


class Failure(Value):
    """`message` may quote the data, so it is kept apart from `frames`, which quotes only code."""

    kind: str
    message: Text
    frames: Text = ""

    def __str__(self) -> str:
        return f"{self.frames}{self.kind}: {self.message}" if self.kind else self.message


class Timed(Value):
    at: float = Field(default_factory=time.time)


class Defined(Timed):
    """Begins a sweep. A later one, allowed only while no job has succeeded, replaces everything before it."""

    event: Literal["defined"] = "defined"
    format: int = FORMAT
    id: str
    definition: Definition
    code: dict[str, str]
    data: Data | None = None
    history: History | None = None


class CodeChanged(Timed):
    event: Literal["code_changed"] = "code_changed"
    code: dict[str, str]


class Started(Timed):
    event: Literal["started"] = "started"
    limits: Limits
    provenance: dict[str, str] = {}
    origin: Origin | None = None


class Proposed(Timed):
    event: Literal["proposed"] = "proposed"
    trial: int
    params: dict[str, Any]
    point: dict[str, float | int]  # the same configuration in the sampler's coordinates
    kernel: tuple[float, ...] = ()  # the model's hyperparameters, when they were fitted again for this proposal


class Pruned(Timed):
    """These trials are out of the running, and their checkpoints may go."""

    event: Literal["pruned"] = "pruned"
    trials: tuple[int, ...]


class JobStarted(Timed):
    event: Literal["job_started"] = "job_started"
    job: Job


class Reported(Timed):
    """Metrics of consecutive epochs, from epoch `first` (counted from 0)."""

    event: Literal["reported"] = "reported"
    job: int
    attempt: int
    first: int
    metrics: list[Metrics]
    saved: int = 0  # the epoch from which the training could now be resumed


class JobEnded(Timed):
    event: Literal["job_ended"] = "job_ended"
    job: int
    attempt: int
    outcome: Outcome
    reached: int = 0  # the length of the training so far
    trained: int = 0  # epochs that this job ran, outside stages
    saved: int = 0
    seconds: float = 0.0
    stages: list[StageUse] = []
    failure: Failure | None = None
    unresumable: str | None = None  # why resuming would give a wrong result
    test: dict[str, dict[str, float | None]] | None = None
    exported: bool = False
    missing: list[tuple[int, int]] = []  # for a test: the (replicate, fold) whose checkpoints are gone


class Chosen(Timed):
    """The winner is fixed. Only after this may the test part be opened."""

    event: Literal["chosen"] = "chosen"
    trial: int
    members: tuple[int, ...]


class Stopped(Timed):
    event: Literal["stopped"] = "stopped"
    status: Status
    reason: Text = ""
    failure: Failure | None = None


Event = Defined | CodeChanged | Started | Proposed | Pruned | JobStarted | Reported | JobEnded | Chosen | Stopped
EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[Event, Field(discriminator="event")])
