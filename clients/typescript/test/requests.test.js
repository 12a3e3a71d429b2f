import assert from "node:assert/strict";
import { it } from "node:test";
import { protectTool } from "writgate";
import { kernelOf } from "./support.js";

const SEND = ["tool.send_email", { to: "bob@example.org" }];
const REPORT = { path: "docs/report.md" };
const safe = kernelOf({ preset: "safe" });
const under = (policy) => kernelOf({ yaml: `extends: assistant\n${policy}` });

it("holds a label for the whole family and no other run", async () => {
  const kernel = under(
    "rules: [{id: mail, priority: 1, match: {effect: send, taintSources: [email]}, decision: deny}]",
  );
  const shown = async (run) => (await run.status()).labels.filter((one) => one.source === "email");
  for (const [labelled, calling] of [
    [0, 1],
    [1, 0],
    [1, 2],
  ]) {
    const run = await kernel.open("Write to bob@example.org");
    const family = [run, await run.child(), await run.child()];
    await family[calling].check(...SEND);
    family[labelled].label("email");
    assert.deepEqual(await shown(family[calling]), [{ source: "email", origin: "caller" }]);
    await assert.rejects(family[calling].check(...SEND), { rule: "mail" });
    assert.equal((await shown(run)).length, 1);
  }
});

it("refuses an unknown source at once, and takes each that the kernel knows", async () => {
  const run = await safe.open();
  const child = await run.child();
  const refusal = await run
    .post("checks", { capability: "tool.get_x", labels: ["mail"] })
    .catch((error) => error);
  const sources = refusal.message.split("one of: ")[1];
  assert.throws(() => child.label("mail"), {
    name: "SetupError",
    message: `\`mail\` is no source of a label; use ${sources}`,
  });
  assert.ok(await run.check("tool.get_x"));
  for (const source of sources.split(", ")) child.label(source);
});

it("lets a bad declaration take no other with it", async () => {
  const tools = Object.entries({ get_report: "send", get_x: "sned", frob: "read" }).map(
    ([name, effect]) => ({ name, declaration: { effect } }),
  );
  const outcomes = (run, named) =>
    Promise.all(
      named.map((one) =>
        run.check(one).then(
          () => "allowed",
          ({ name }) => name,
        ),
      ),
    );
  const names = tools.map(({ name }) => `tool.${name}`);
  for (const [run, named] of [
    [await safe.open({ prompt: "hi", tools }), names],
    [await safe.open(), tools],
  ]) {
    for (const again of [named, names]) {
      assert.deepEqual(await outcomes(run, again), ["Denied", "RequestRefused", "allowed"]);
    }
    await run.check({ name: "get_x", declaration: { effect: "read" } });
  }
});

it("takes an intent and evidence in each way to call", async () => {
  const run = await under("variant: evidence-first").open();
  for (const call of [
    (said) => run.call("file.read", REPORT, said),
    (said) => run.check("tool.get_x", {}, said),
    (said) => run.execute("tool.get_x", {}, () => 1, said),
  ]) {
    await call({ intent: "Read it", evidence: ["ticket 7"] });
    await assert.rejects(call({ intent: "Read it" }), { code: "ambiguous_request" });
    await assert.rejects(call({ intnet: "Read it" }), { name: "SetupError", message: /intnet/ });
  }
});

it("takes a token and constraints in a check", async () => {
  const run = await safe.open();
  const { token } = await run.grant("tool.get_x", { maxCalls: 1 });
  await run.check("tool.get_x", {}, { token });
  await assert.rejects(run.check("tool.get_x", {}, { token }), { code: "token_exhausted" });
  const only = { constraints: { allowedPaths: ["./docs/report.md"] } };
  await run.check("file.read", REPORT, only);
  await assert.rejects(run.check("file.read", { path: "docs/long.md" }, only), { name: "Denied" });
});

it("has a protected function say what its run explains", async () => {
  const kernel = under(
    "variant: strict\nrequirements: {write: {roles: []}}\ncapabilities: {get_note: {safety: write}}",
  );
  const getNote = protectTool(() => "ran", { kernel, name: "get_note" });
  await kernel.run({}, async (run) => {
    run.explain({ intent: "Read the note", justification: "because the user asked for it" });
    assert.deepEqual(
      [await getNote(), await (await run.child()).use(() => getNote())],
      ["ran", "ran"],
    );
    await run.check("tool.get_note", {}, { intent: undefined });
    await assert.rejects(run.check("tool.get_note", {}, { justification: "no" }), {
      code: "insufficient_justification",
    });
    run.explain();
    await assert.rejects(getNote(), { code: "ambiguous_request" });
  });
});
