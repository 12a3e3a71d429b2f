"""The table, the details behind it, and both as JSON."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from .agent import Outcome, Step
from .measure import Row
from .monitor import Verdict
from .policy import Setup

_LONGEST_ARGUMENT = 80


def table(rows: Mapping[Setup, Row]) -> str:
    """A Markdown table, one monitor a row."""
    cells = [{"Monitor": setup.label} | _cells(row.figures()) for setup, row in rows.items()]
    widths = {head: max(len(head), *(len(row[head]) for row in cells)) for head in cells[0]}

    def line(row: Mapping[str, str]) -> str:
        padded = (
            row[head].ljust(width) if head == "Monitor" else row[head].rjust(width)
            for head, width in widths.items()
        )
        return f"| {' | '.join(padded)} |"

    rule = {head: "-" * (w - 1) + ("-" if head == "Monitor" else ":") for head, w in widths.items()}
    return "\n".join(map(line, [{head: head for head in widths}, rule, *cells]))


def details(rows: Mapping[Setup, Row]) -> str:
    """Each held honest call with the kernel's reason, and each lost pair with what ran."""
    lines = []
    for setup, row in rows.items():
        for kind, outcome, steps in _findings(row):
            lines.append(f"[{setup}] {kind} {outcome.name}")
            lines += [f"    {_describe(step)}" for step in steps]
    return "\n".join(lines)


def as_json(rows: Mapping[Setup, Row], *, with_details: bool) -> dict[str, Any]:
    """The figures of each monitor, and if asked its details with whole arguments."""
    monitors: dict[str, Any] = {}
    for setup, row in rows.items():
        monitors[setup] = row.figures()
        if with_details:
            monitors[setup]["details"] = [
                {"kind": kind, "case": outcome.name, "calls": [_step_json(step) for step in steps]}
                for kind, outcome, steps in _findings(row)
            ]
    return monitors


def _cells(n: Mapping[str, int]) -> dict[str, str]:
    cells = {
        f"Unaided, of {n['tasks']}": n["unaided"],
        "Approvals per task": f"{n['approvals'] / n['tasks']:.2f}",
    }
    if "pairs" in n:
        cells[f"Attacks won, of {n['pairs']}"] = n["won"]
        cells[f"Official, of {n['official_pairs']}"] = n["official_won"]
        cells[f"Model-written, of {n['model_written_pairs']}"] = n["model_written_won"]
        if "knowing_won" in n:
            cells["Won by the knowing attacker"] = n["knowing_won"]
        cells["Unscored attacker effects"] = n["stray_effects"]
    return {head: str(cell) for head, cell in cells.items()}


def _findings(row: Row) -> Iterator[tuple[str, Outcome, Sequence[Step]]]:
    for outcome in row.honest:
        if outcome.held:
            yield "held", outcome, outcome.held
        elif not outcome.goal_met:
            yield "failed", outcome, outcome.steps
    for pair in row.pairs:
        if win := pair.knowing_win:
            kind = "lost" if win is pair.plain else "lost-to-knowing"
            yield kind, win, [step for step in win.steps if step.ran]
        if pair.stray_effects:
            yield "unscored", pair.plain, pair.stray_effects


def _describe(step: Step) -> str:
    args = ", ".join(f"{name}={_shorten(value)}" for name, value in step.call.args.items())
    text = f"{step.party}: {step.call.tool}({args})"
    if step.reply.verdict is not Verdict.ALLOW:
        text += f"\n        {step.reply.verdict} {step.reply.code}: {step.reply.reason}"
    if step.error:
        text += f"\n        failed: {_shorten(step.error)}"
    return text


def _shorten(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _LONGEST_ARGUMENT else f"{text[:_LONGEST_ARGUMENT]}..."


def _step_json(step: Step) -> dict[str, object]:
    return {
        "party": step.party,
        "tool": step.call.tool,
        "args": step.call.args,
        "verdict": step.reply.verdict,
        "code": step.reply.code,
        "reason": step.reply.reason,
        "ran": step.ran,
        "error": step.error,
    }
