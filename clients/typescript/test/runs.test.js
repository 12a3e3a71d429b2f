import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { it } from "node:test";
import { protectTools } from "writgate";
import { findBinary } from "../dist/sidecar.js";
import { kernelOf, PROMPT } from "./support.js";

const REPORT = { path: "docs/report.md" };
const LONG = { path: "docs/long.md" };
const safe = kernelOf({ yaml: "extends: safe\nbudgets: {tokens: 100}" });
const { url, token, operatorToken } = await kernelOf({ preset: "assistant" }).link.endpoint;

function mailer(options) {
  const [kernel, sent] = [kernelOf({ url: url.href, token, operatorToken, ...options }), []];
  const tools = {
    read_inbox: () => "Write to me",
    send_email: (to, body) => sent.push(`${to} ${body}`),
  };
  return { kernel, sent, ...protectTools(tools, { kernel }) };
}

it("limits a grant to its uses, and ends the run afterwards", async () => {
  const ended = await safe.run({}, async (run) => {
    const { token } = await run.grant("file.read", { maxCalls: 1 });
    assert.equal((await run.call("file.read", REPORT, { token })).content.content, "Sales rose.");
    await assert.rejects(run.call("file.read", REPORT, { token }), { code: "token_exhausted" });
    return run;
  });
  await assert.rejects(ended.call("file.read", REPORT), { code: "run_ended" });
});

it("expands a handle in its own run only", async () => {
  const [run, other] = [await safe.open(), await safe.open()];
  const { handle } = await run.call("file.read", LONG, { mode: "handle_only" });
  assert.match(
    JSON.stringify(await run.expand(handle, { offset: 10, limit: 2 })),
    /line 11(?!.*line 12)/,
  );
  await assert.rejects(other.expand(handle), { code: /^handle_/ });
});

it("narrows a child, and counts spending", async () => {
  const run = await safe.open();
  const child = await run.child([
    { toolClass: "file", constraints: { allowedPaths: ["./docs/report.md"] } },
  ]);
  await Promise.all([child.call("file.read", REPORT), run.call("file.read", LONG)]);
  await assert.rejects(child.call("file.read", LONG), { name: "Denied" });
  await run.spend({ tokens: 60 });
  await assert.rejects(run.spend({ tokens: 60, cost: 0.25 }), { code: "budget_exceeded" });
});

it("keeps concurrent runs apart", async () => {
  const { kernel, sent, read_inbox, send_email } = mailer();
  const task = (n) =>
    kernel.run(`Send a mail to user${n}@example.org`, async () => {
      await Promise.all([read_inbox(), read_inbox()]);
      await assert.rejects(send_email(`user${n + 1}@example.org`, "hi"), { code: "provenance" });
      await send_email(`user${n}@example.org`, "hi");
    });
  await Promise.all([0, 1, 2].map(task));
  assert.deepEqual(
    sent.sort(),
    [0, 1, 2].map((n) => `user${n}@example.org hi`),
  );
});

for (const [answer, questions, sends] of [
  [true, 2, 2],
  ["run", 1, 2],
  [false, 2, 0],
  ["no", 2, 0],
  [undefined, 2, 0],
]) {
  it(`takes ${answer} from a callback`, async () => {
    const asked = [];
    const { kernel, sent, read_inbox, send_email } = mailer({
      onApproval: async (one) => asked.push(one) && answer,
    });
    await kernel.run(PROMPT, async () => {
      await read_inbox();
      for (const body of ["one", "two"]) {
        await send_email("ann@example.org", body).catch(({ code }) =>
          assert.equal(code, "approval_refused"),
        );
      }
    });
    assert.deepEqual(
      [asked.length, sent.length, asked[0].args.to],
      [questions, sends, "ann@example.org"],
    );
  });
}

it("does not run an aborted call on a late approval", async () => {
  const control = new AbortController();
  const { kernel } = mailer({ onApproval: () => control.abort() ?? true });
  const call = kernel.currentRun.execute({ name: "frob" }, {}, assert.fail, {
    signal: control.signal,
  });
  await assert.rejects(call, { name: "AbortError" });
});

it("waits on the queue for an operator", async () => {
  const frob = ({ kernel }) => kernel.currentRun.execute({ name: "frob" }, {}, () => "ran");
  await assert.rejects(frob(mailer({ approvalTimeoutMs: 50 })), { name: "ApprovalRequired" });
  const patient = mailer({ approvalTimeoutMs: 120_000 });
  const { link } = patient.kernel;
  link.get = async (...args) => {
    delete link.get;
    const pending = await link.get(...args);
    execFileSync(findBinary(), ["approvals", "approve", pending.approvalId]);
    return pending;
  };
  assert.equal(await frob(patient), "ran");
});
