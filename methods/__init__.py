"""The built-in methods, installed as `orchestrator_methods`. Imports within this package are relative."""
