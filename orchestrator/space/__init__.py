"""Parse and check search spaces."""

from orchestrator.space.dimensions import Choice, Dimension, Range, Tied
from orchestrator.space.parse import parse_space
from orchestrator.space.space import Configuration, Space, identity

__all__ = ["Choice", "Configuration", "Dimension", "Range", "Space", "Tied", "identity", "parse_space"]
