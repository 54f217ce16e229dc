"""The built-in methods' space files, installed as `orchestrator_spaces`."""
