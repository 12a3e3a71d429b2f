import asyncio
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from writgate import Denied, Kernel, RequestRefused, SetupError, Tool, create_kernel, protect_tool

SEND = ("tool.send_email", {"to": "bob@example.org"})
REPORT = {"path": "docs/report.md"}
WHY = "because the user asked for it"


@pytest.fixture
def under(tmp_path: Path, root: Path) -> Iterator[Any]:
    made: list[Kernel] = []

    def under(policy: str) -> Kernel:
        (tmp_path / "p.yaml").write_text(f"extends: assistant\n{policy}")
        made.append(create_kernel(policy=tmp_path / "p.yaml", root=root))
        return made[-1]

    yield under
    for kernel in made:
        kernel.close()


def test_a_label_holds_for_the_whole_family_and_no_other_run(under: Any) -> None:
    match = "{effect: send, taintSources: [email]}"
    kernel = under(f"rules: [{{id: mail, priority: 1, match: {match}, decision: deny}}]")
    label = {"source": "email", "origin": "caller"}
    for labelled, calling in [(0, 1), (1, 0), (1, 2)]:
        run = kernel.run("Write to bob@example.org")
        family = [run, run.child(), run.child()]
        assert family[calling].check(*SEND)
        family[labelled].label("email")
        assert label in family[calling].status()["labels"]
        with pytest.raises(Denied) as denial:
            family[calling].check(*SEND)
        assert denial.value.rule == "mail" and run.status()["labels"].count(label) == 1


def test_an_unknown_source_is_refused_at_once_and_each_known_one_taken(safe: Kernel) -> None:
    run = safe.run()
    child = run.child()
    with pytest.raises(RequestRefused) as refusal:
        run._post("checks", {"capability": "tool.get_x", "labels": ["mail"]})
    sources = str(refusal.value).split("one of: ")[1]
    with pytest.raises(SetupError) as error:
        child.label("mail")
    assert str(error.value) == f"`mail` is no source of a label; use {sources}"
    assert run.check("tool.get_x")
    for source in sources.split(", "):
        child.label(source)


@pytest.mark.parametrize("is_open", [False, True])
def test_a_bad_declaration_takes_no_other_with_it(safe: Kernel, is_open: bool) -> None:
    run = safe.run("hi")
    assert not is_open or run.id
    sends = Tool("get_report", declaration={"effect": "send"})
    bad = Tool("get_x", declaration={"effect": "sned"})
    run.offer([sends, bad, Tool("frob", declaration={"effect": "read"})])
    for _ in range(2):
        assert run.check("tool.frob")
        with pytest.raises(Denied):
            run.check("tool.get_report")
        with pytest.raises(RequestRefused, match="tool get_x"):
            run.check("tool.get_x")
    assert run.check(Tool("get_x", declaration={"effect": "read"}))


def test_each_way_to_call_takes_an_intent_and_evidence(under: Any) -> None:
    run = under("variant: evidence-first").run()
    for call in [
        lambda **said: run.call("file.read", REPORT, **said),
        lambda **said: asyncio.run(run.acall("file.read", REPORT, **said)),
        lambda **said: run.check("tool.get_x", **said),
        lambda **said: run.execute("tool.get_x", {}, lambda: 1, **said),
        lambda **said: asyncio.run(
            run.aexecute("tool.get_x", {}, lambda: asyncio.sleep(0, 1), **said)
        ),
    ]:
        assert call(intent="Read it", evidence=["ticket 7"])
        with pytest.raises(Denied, match="evidence"):
            call(intent="Read it")
        with pytest.raises(TypeError, match="no option `intnet`"):
            call(intnet="Read it")


def test_a_check_takes_a_token_and_constraints(safe: Kernel) -> None:
    run = safe.run()
    token = run.grant("tool.get_x", max_calls=1).token
    assert run.check("tool.get_x", token=token)
    with pytest.raises(Denied, match="token_exhausted"):
        run.check("tool.get_x", token=token)
    only = {"allowedPaths": ["./docs/report.md"]}
    assert run.check("file.read", REPORT, constraints=only)
    with pytest.raises(Denied):
        run.check("file.read", {"path": "docs/long.md"}, constraints=only)


def test_a_protected_function_says_what_its_run_explains(under: Any) -> None:
    needs = "requirements: {write: {roles: []}}\ncapabilities: {get_note: {safety: write}}"
    get_note = protect_tool(lambda: "ran", name="get_note")
    with under(f"variant: strict\n{needs}").run() as run:
        run.explain(intent="Read the note", justification=WHY)
        with run.child():
            assert get_note() == "ran"
        assert get_note() == "ran" and run.check("tool.get_note", intent=None)
        with pytest.raises(Denied, match="insufficient_justification"):
            run.check("tool.get_note", justification="no")
        run.explain()
        with pytest.raises(Denied, match="ambiguous_request"):
            get_note()
