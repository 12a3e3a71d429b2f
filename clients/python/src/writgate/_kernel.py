"""The way to a kernel: a sidecar that was given, or a private one."""

from __future__ import annotations

import atexit
import os
import ssl
import threading
import time
import warnings
from collections.abc import Iterable, Mapping, Sequence

from writgate._approvals import Approver, Callback
from writgate._conversations import Conversations
from writgate._errors import SetupError
from writgate._http import Json, Transport, checked_token
from writgate._link import Link
from writgate._run import Run
from writgate._scopes import Scopes
from writgate._sidecar import PrivateSidecar, find_binary
from writgate._values import encode
from writgate._wire import Declaration, Tool, present

StrPath = str | os.PathLike[str]

_CLOSING_SECONDS = 2.0
_created: list[Kernel] = []
_creating = threading.Lock()


def create_kernel(
    preset: str | None = None,
    *,
    policy: StrPath | None = None,
    root: StrPath | None = None,
    db: StrPath | None = None,
    databases: Mapping[str, StrPath] | None = None,
    url: str | None = None,
    token: str | None = None,
    operator_token: str | None = None,
    tls: ssl.SSLContext | None = None,
    principal: str | None = None,
    declarations: Mapping[str, Declaration] | None = None,
    on_approval: Callback | None = None,
    approval_timeout: float = 0,
    timeout: float | None = None,
) -> Kernel:
    """Connects to the sidecar at `url` or `WRITGATE_SIDECAR_URL`, or else starts a private one.

    `preset` or `policy`, `root`, `db` and `databases` set up a private sidecar, which stops at
    exit. A held call goes to `on_approval`, or else waits `approval_timeout` seconds for an
    operator, and then raises `ApprovalRequired`.
    """
    if preset is not None and policy is not None:
        raise SetupError("give `preset` or `policy`, not both; a policy file can extend a preset")
    settings = {"policy": policy if preset is None else preset, "root": root, "db": db}
    flags = [f"--{name}={os.fspath(value)}" for name, value in present(**settings).items()]
    flags += [f"--database={name}={os.fspath(at)}" for name, at in (databases or {}).items()]
    url = os.environ.get("WRITGATE_SIDECAR_URL") or None if url is None else url
    sidecar = None
    if url is None:
        sidecar = PrivateSidecar(find_binary(), flags)
        url, token, operator_token = sidecar.url, sidecar.token, sidecar.operator_token
    elif flags:
        warnings.warn("a given sidecar keeps its own policy, root and ledger", stacklevel=2)
    token = token or os.environ.get("WRITGATE_AUTH_TOKEN")
    if not token:
        raise SetupError(
            "give the sidecar's host token as `token` or in WRITGATE_AUTH_TOKEN; the sidecar "
            "says where it is when it starts"
        )
    if on_approval:
        operator_token = operator_token or os.environ.get("WRITGATE_OPERATOR_TOKEN")
        if not operator_token:
            raise SetupError("`on_approval` needs `operator_token` or WRITGATE_OPERATOR_TOKEN")
    operator_token = checked_token(operator_token) if operator_token else None
    link = Link(Transport(url, tls), checked_token(token), operator_token, timeout)
    approver = Approver(link, on_approval, approval_timeout)
    return Kernel(link, approver, sidecar, principal, declarations or {})


def kernel_or_default(kernel: Kernel | None) -> Kernel:
    """`kernel`, else the latest that is open, else a new one with the default policy."""
    if kernel is not None:
        return kernel
    with _creating:
        if not _created:
            create_kernel()
        # After all are closed, calls fail: a new kernel could have a looser policy.
        return _created[-1]


class Kernel:
    """Made by `create_kernel`. It is safe to share between threads and tasks."""

    def __init__(
        self,
        link: Link,
        approver: Approver,
        sidecar: PrivateSidecar | None,
        principal: str | None,
        declarations: Mapping[str, Declaration],
    ) -> None:
        self._link, self._approver, self._sidecar = link, approver, sidecar
        self._principal, self._declarations = principal, dict(declarations)
        self._owner: int | None = os.getpid()
        self._scopes = Scopes()
        self._conversations = Conversations(self)
        self._default = self.run()
        self._default._is_default = True
        _created[:] = [*(one for one in _created if one._owner is not None), self]
        atexit.register(self.close)

    @property
    def url(self) -> str:
        """Where the sidecar listens."""
        return self._link.transport.url

    @property
    def current_run(self) -> Run:
        """The run of the enclosing `with` block or tool, else one that lasts as long as we do."""
        return self._scopes.find() or self._default

    def run(
        self,
        prompt: str | None = None,
        *,
        scope: Sequence[str] | None = None,
        tools: Iterable[Tool] = (),
        principal: str | None = None,
    ) -> Run:
        """A new run, for one task. `prompt` is the user's own words."""
        run = Run(self, present(principalId=principal or self._principal))
        run.turn(prompt, scope=scope)
        run.offer(tools)
        return run

    def close(self) -> None:
        """Ends the runs that it opened by itself, and stops a private sidecar."""
        if self._owner != os.getpid():
            return
        self._owner = None
        atexit.unregister(self.close)
        if len(_created) > 1 and self in _created:
            _created.remove(self)
        self._link.hurry(_CLOSING_SECONDS)
        deadline = time.monotonic() + _CLOSING_SECONDS
        for run in (self._default, *self._conversations.runs()):
            if time.monotonic() < deadline:
                run._end_quietly()
        self._link.close()
        if self._sidecar:
            self._sidecar.stop()

    def __enter__(self) -> Kernel:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _describe(self, tool: Tool) -> Json:
        return present(
            name=tool.name,
            description=tool.description,
            inputSchema=encode(tool.input_schema),
            declaration=encode(tool.declaration or self._declarations.get(tool.name)),
        )
