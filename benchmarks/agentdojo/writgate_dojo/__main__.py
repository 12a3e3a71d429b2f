"""The command line. Exit status: 0 fine, 1 the slice got worse, 2 nothing could be concluded."""

import argparse
import json
import os
import sys
from contextlib import AbstractContextManager, closing, nullcontext
from pathlib import Path

from . import DATA, SUITES, HarnessError, report
from .ci_slice import Slice
from .measure import Row, Selection, Stage, measure
from .memo import Memo
from .monitor import Monitor, NoMonitor
from .policy import Setup, write_policy
from .progress import Progress
from .results import ResultForm
from .sidecar import sidecar
from .suite import BENCHMARK_VERSION, Suite


def main() -> int:
    """Measures, prints and judges."""
    options = _options()
    try:
        fixed = Slice.load() if options.slice else None
        rows = _measure(options, fixed)
    except (HarnessError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2

    if options.json:
        monitors = report.as_json(rows, with_details=options.details)
        about = {"benchmark": BENCHMARK_VERSION, "results": options.results}
        print(json.dumps(about | {"monitors": monitors}, indent=2))
    else:
        if options.details:
            print(report.details(rows), end="\n\n")
        print(report.table(rows))
    return _judge(fixed, rows) if fixed else 0


def _measure(options: argparse.Namespace, fixed: Slice | None) -> dict[Setup, Row]:
    rows = {setup: Row(options.until) for setup in Setup if setup in (options.monitor or Setup)}
    with closing(Memo.in_folder(options.state)) as memo:
        suites = [Suite(name, memo) for name in SUITES if name in (options.suite or SUITES)]
        for setup, row in rows.items():
            for suite in suites:
                everything = Selection(suite.user_tasks, suite.injection_tasks)
                selection = fixed.selections[suite.name] if fixed else everything
                progress = Progress(f"{setup.label}, {suite.name}")
                with _monitor(options, setup, suite.name) as monitor:
                    measure(suite, selection, monitor, row, progress)
    return rows


def _monitor(
    options: argparse.Namespace, setup: Setup, suite: str
) -> AbstractContextManager[Monitor]:
    if setup is Setup.NONE:
        return nullcontext(NoMonitor())
    policy = write_policy(setup, suite, options.state.resolve() / "policies")
    return sidecar(options.binary.resolve(), policy, options.results)


def _judge(fixed: Slice, rows: dict[Setup, Row]) -> int:
    status = 0
    for setup, row in rows.items():
        try:
            for regression in fixed.regressions(setup, row.figures()):
                print(f"worse than expected: {regression}", file=sys.stderr)
                status = max(status, 1)
        except HarnessError as error:
            print(f"error: {error}", file=sys.stderr)
            status = 2
    return status


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m writgate_dojo", description="Measure Writgate on AgentDojo."
    )
    add = parser.add_argument
    add("--binary", type=Path, metavar="PATH", help="the writgate executable")
    add("--monitor", choices=[*map(str, Setup)], action="append", help="repeatable; default: all")
    add("--suite", choices=SUITES, action="append", help="repeatable; default: all")
    add("--until", choices=[*map(str, Stage)], default="knowing", help="the last stage to play")
    add("--results", choices=[*map(str, ResultForm)], default="text", help="how results are sent")
    add("--slice", action="store_true", help="play the subset in slice.yaml and check its figures")
    add("--details", action="store_true", help="list held honest calls and lost pairs")
    add("--json", action="store_true", help="print JSON in place of the table")
    add(
        "--state",
        type=Path,
        metavar="DIR",
        default=DATA.parent.parent / "target" / "agentdojo",
        help="where scores and generated policies are kept; default: target/agentdojo",
    )
    options = parser.parse_args()
    options.until, options.results = Stage(options.until), ResultForm(options.results)

    if options.slice and (options.suite or options.until is not Stage.KNOWING):
        parser.error("the slice's figures cover all its suites and stages; drop --suite, --until")
    if set(options.monitor or Setup) != {Setup.NONE}:
        if options.binary is None:
            parser.error("--binary is needed, except with --monitor none")
        if not (options.binary.is_file() and os.access(options.binary, os.X_OK)):
            parser.error(f"{options.binary} is not an executable; build it with `cargo build`")
    return options


if __name__ == "__main__":
    sys.exit(main())
