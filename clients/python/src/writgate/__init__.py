"""Puts an agent's tools behind the Writgate kernel. Every decision is the kernel's.

The promise covers `__all__`, here and in each adapter. Only the package makes a `Kernel`, a `Run`,
a `Permit` or an error, so their constructors may change.
"""

from writgate._approvals import Answer, Approval
from writgate._errors import (
    ApprovalRequired,
    CallFailed,
    Denied,
    KernelUnavailable,
    RequestRefused,
    SetupError,
    WritgateError,
)
from writgate._kernel import Kernel, create_kernel
from writgate._permit import Permit
from writgate._protect import protect_tool, protect_tools
from writgate._run import Run
from writgate._wire import CallOptions, Declaration, Frame, Grant, Mode, Tool

__all__ = [
    "Answer",
    "Approval",
    "ApprovalRequired",
    "CallFailed",
    "CallOptions",
    "Declaration",
    "Denied",
    "Frame",
    "Grant",
    "Kernel",
    "KernelUnavailable",
    "Mode",
    "Permit",
    "RequestRefused",
    "Run",
    "SetupError",
    "Tool",
    "WritgateError",
    "create_kernel",
    "protect_tool",
    "protect_tools",
]
