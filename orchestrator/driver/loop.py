"""Run a prepared sweep until it ends or is interrupted."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from orchestrator.driver.cohorts import cohort_for
from orchestrator.driver.contexts import context_for
from orchestrator.driver.continuation import clear_replaced, has_more_to_do, opening_events
from orchestrator.driver.housekeeping import delete_checkpoints, in_use, trim_stages
from orchestrator.driver.preflight import preflight
from orchestrator.driver.prepare import Sweep
from orchestrator.driver.provenance import origin, provenance
from orchestrator.engine.cluster import run_on_ray
from orchestrator.engine.local import run_locally
from orchestrator.engine.protocol import Order
from orchestrator.errors import InputError, Interrupted, SweepError
from orchestrator.files import no_room, out_of_room
from orchestrator.home import make_private
from orchestrator.record.events import Defined, Event, Failure, JobEnded, JobStarted, Pruned, Started, Stopped
from orchestrator.record.log import Writer, exclusive
from orchestrator.record.state import State
from orchestrator.report.summary import write_summary
from orchestrator.report.words import counted
from orchestrator.search.planner import Planner
from orchestrator.tracking.process import MirrorProcess, is_mirrored
from orchestrator.tracking.uri import is_server

# Given the state and the events just folded into it. Called with none, too, while jobs run.
Watcher = Callable[[State, Sequence[Event]], None]

# How long the end of a sweep waits for the mirror. `sync` writes whatever is left.
_MIRROR_SECONDS_AFTER_SIGNAL = 15
_MIRROR_SECONDS_FOR_SERVER = 60


def run_sweep(sweep: Sweep, watch: Watcher = lambda state, events: None) -> dict[str, Any]:
    """Returns the summary, whose status says how it ended. A signal is raised again once the sweep has stopped."""
    preflight(sweep)
    try:
        make_private(sweep.folder)
        with exclusive(sweep.folder), in_use(sweep.cache):
            return _run_held(sweep, watch)
    except OSError as error:
        if out_of_room(error):
            raise SweepError(no_room(error, sweep.folder)) from None
        raise
    finally:
        sweep.target.note_side_effects()


def _run_held(sweep: Sweep, watch: Watcher) -> dict[str, Any]:
    folder, writer = sweep.folder, Writer(sweep.folder)
    method = b"" if sweep.options.local else sweep.target.pickled()
    if opening := opening_events(sweep, writer.catch_up()):
        if isinstance(opening[0], Defined):
            clear_replaced(sweep)
        writer.append(*opening)
    assert writer.state
    if active := has_more_to_do(sweep, writer.state):
        sweep = _with_recorded_split(sweep, writer.state)
        writer.append(Started(limits=sweep.limits, provenance=provenance(sweep), origin=origin(sweep)))
    uri = sweep.tracking_uri
    mirror = MirrorProcess(folder, uri) if uri and not is_mirrored(folder, uri) else None
    patience = _MIRROR_SECONDS_FOR_SERVER if uri and is_server(uri) else float("inf")
    try:
        if active:
            _Loop(sweep, writer, watch).run(method)
    except BaseException as error:
        stopped = Stopped(status="failed", reason=str(error))
        if isinstance(error, Interrupted | KeyboardInterrupt):
            stopped, patience = Stopped(status="interrupted"), _MIRROR_SECONDS_AFTER_SIGNAL
        writer = Writer(folder)  # read again, since a signal may have come in the middle of an event
        if (state := writer.catch_up()) and state.status == "running":
            with suppress(OSError):
                writer.append(stopped)
        raise
    finally:
        assert writer.state
        try:
            if mirror:
                mirror.finish(patience)
        finally:
            summary = write_summary(writer.state, folder)
    return summary


def _with_recorded_split(sweep: Sweep, state: State) -> Sweep:
    """The split is made once. A later version may split otherwise, and must not move a subject."""
    if sweep.cohort is None or state.data is None or sweep.cohort.split == state.data.split:
        return sweep
    return replace(sweep, cohort=cohort_for(sweep.target, sweep.space, sweep.options, sweep.cache, state.data.split))


class _Loop:
    """Asks the planner, records what it says, and hands the job to the engine."""

    def __init__(self, sweep: Sweep, writer: Writer, watch: Watcher) -> None:
        assert writer.state
        self._sweep, self._writer, self._watch, self._state = sweep, writer, watch, writer.state
        method = sweep.target.method
        self._planner = Planner(writer.state, first_rung=method.first_rung, trusted=not method.probe)
        self._context = context_for(sweep.definition, sweep.cohort, sweep.folder, sweep.cache, sweep.resources.device)

    def run(self, pickled_method: bytes) -> None:
        sweep, context = self._sweep, self._context
        self.record()
        if first := self.next_order():
            if sweep.options.local:
                run_locally(first, self, sweep.target.method, context)
            else:
                run_on_ray(first, self, pickled_method, context, sweep.resources)
        delete_checkpoints(self._state, context, range(len(self._state.trials)))
        trim_stages(sweep.cache, sweep.options.cache_limit)
        self.record(ending := self._ending())
        if self._state.blocked and self._state.blocked.outcome == "rejected":
            raise InputError(ending.reason)

    def next_order(self) -> Order | None:
        if not (events := self._planner.plan(time.time(), self._sweep.resources.workers)):
            return None
        self.record(*events)
        assert isinstance(events[-1], JobStarted)
        job, cohort = events[-1].job, self._sweep.cohort
        testable = job.purpose == "test" and cohort and cohort.rows["test"] and self._sweep.target.method.predict
        return Order(job, self._state.trials[job.trial].params, cohort.sealed if cohort and testable else None)

    def record(self, *events: Event) -> None:
        Interrupted.raise_if_requested()
        if events:
            self._writer.append(*events)
        for event in events:
            if isinstance(event, Pruned):
                delete_checkpoints(self._state, self._context, event.trials)
            elif isinstance(event, JobEnded) and any(use.computed for use in event.stages):
                trim_stages(self._sweep.cache, self._sweep.options.cache_limit, [use.key for use in event.stages])
        self._watch(self._state, events)

    def _ending(self) -> Stopped:
        state = self._state
        if state.blocked and (failure := state.blocked.failure):
            reason = f"The winner could not be tested.\n{failure}" if failure.kind else failure.message
            return Stopped(status="failed", reason=reason, failure=failure)
        if self._planner.keeps_failing():
            reason = f"Stopped after {counted(state.failures_in_a_row, 'failure')} in a row."
        elif state.tested and state.chosen and not state.trials[state.chosen.trial].fault:
            exhausted = self._planner.is_exhausted()
            return Stopped(status="finished", reason="The space is exhausted." if exhausted else "")
        else:
            faults = [trial.fault for trial in state.trials]
            reason = f"No result: {faults.count('diverged')} diverged and {faults.count('failed')} failed."
            if "diverged" in faults:
                reason += f" A configuration diverges when its {state.definition.metric} is NaN or infinite."
        failure = state.failure if any(trial.fault == "failed" for trial in state.trials) else None
        if failure:
            reason += f" The last failure:\n{failure}\nMend it and run the same command again."
        return Stopped(status="failed", reason=reason, failure=failure or Failure(kind="", message=reason))
