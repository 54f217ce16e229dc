"""Engines run jobs and decide nothing."""
