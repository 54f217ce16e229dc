"""What passes between the driver and an engine."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from orchestrator.record.events import Job, JobEnded, Reported

if TYPE_CHECKING:
    from orchestrator.data import Sealed


@dataclass(frozen=True)
class Order:
    job: Job
    params: dict[str, Any]
    sealed: Sealed | None = None  # with a test job only


class Source(Protocol):
    def next_order(self) -> Order | None:
        """None means that there is nothing to do until a running job ends; with none running, the sweep is over."""

    def record(self, *events: Reported | JobEnded) -> None:
        """Called with no events too, a few times a second, while an engine is waiting."""
