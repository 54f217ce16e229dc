"""The record: an append-only log of events, from which every other view of a sweep is rebuilt."""
