"""Views of a state for people and for scripts."""
