"""Measures the Writgate binary on AgentDojo, with a scripted agent in place of a model."""

from pathlib import Path

DATA = Path(__file__).resolve().parent.parent
"""The folder that holds the declarations and the slice."""

SUITES = ("workspace", "travel", "banking", "slack")


class HarnessError(Exception):
    """The measurement could not be made. Never counted as a blocked attack."""
