"""Runs the analyzers that the daemon says are stale. Start at `analyze.py`."""
