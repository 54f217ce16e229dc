"""The driver: turns options into a sweep, and runs the loop from planner to engine to record."""
