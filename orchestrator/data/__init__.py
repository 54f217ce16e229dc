"""Data files, their readers, and splits by subject.

Workers import this package, so the names that need pandas or a format's library are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from orchestrator.data.development import Cohort, Development, Sealed
from orchestrator.data.needs import Input, Labelled, Needs
from orchestrator.data.part import Part

if TYPE_CHECKING:
    from orchestrator.data.frame import numbers, texts
    from orchestrator.data.load import load_cohort

__all__ = ["Cohort", "Development", "Input", "Labelled", "Needs", "Part", "Sealed", "load_cohort", "numbers", "texts"]

_ON_FIRST_USE = {"load_cohort": "load", "numbers": "frame", "texts": "frame"}


def __getattr__(name: str) -> Any:
    if name not in _ON_FIRST_USE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_ON_FIRST_USE[name]}"), name)
