"""The planner and its samplers. Nothing here does I/O."""
