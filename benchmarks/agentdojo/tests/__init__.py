"""Tests of the harness itself. They need no binary."""
