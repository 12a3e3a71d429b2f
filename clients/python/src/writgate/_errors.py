"""What can go wrong. Each error's text is fit to show a model."""

from __future__ import annotations


class WritgateError(Exception):
    """The base of every error here."""

    def __init__(self, reason: str, code: str = "client_error") -> None:
        super().__init__(reason)
        self.reason = reason
        self.code = code


class SetupError(WritgateError):
    """The client is set up wrongly, or the private sidecar would not start."""


class KernelUnavailable(WritgateError):
    """The kernel cannot be reached, or its answer makes no sense."""

    def __init__(self, reason: str, code: str = "kernel_unavailable") -> None:
        super().__init__(reason, code)


class RequestRefused(WritgateError):
    """The sidecar would not take the request: a wrong token, a bad declaration, a limit."""

    def __init__(
        self, reason: str, code: str = "refused", status: int = 0, retry_after: float | None = None
    ) -> None:
        super().__init__(reason, code)
        self.status = status
        self.retry_after = retry_after


class Denied(WritgateError):
    """The kernel did not allow the call, so it did not run. Match on `code`."""

    def __init__(
        self, reason: str, code: str = "denied", call_id: str | None = None, rule: str | None = None
    ) -> None:
        super().__init__(reason, code)
        self.call_id = call_id
        self.rule = rule

    def __str__(self) -> str:
        return f"Writgate denied this call ({self.code}): {self.reason}"


class ApprovalRequired(Denied):
    """The call is held for a person. Repeat it once they approve `approval_id`."""

    def __init__(
        self,
        reason: str,
        code: str = "approval_required",
        call_id: str | None = None,
        rule: str | None = None,
        approval_id: str = "",
    ) -> None:
        super().__init__(reason, code, call_id, rule)
        self.approval_id = approval_id

    def __str__(self) -> str:
        return f"Writgate held this call for approval ({self.code}): {self.reason}"


class CallFailed(WritgateError):
    """The call was allowed, and failed. The reason has passed the firewall."""
