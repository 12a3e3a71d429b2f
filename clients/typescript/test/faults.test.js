import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { text } from "node:stream/consumers";
import { it } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { createKernel, KernelUnavailable, protectTool } from "writgate";
import { kernelOf, serving } from "./support.js";

const ALLOW = { verdict: "allow", callId: "c" };
const FRAMED = { ...ALLOW, frame: { mode: "content", content: "raw" } };
const json =
  (body, status = 200) =>
  (response) =>
    response.writeHead(status).end(JSON.stringify(body));

/** A tool behind a server that answers its checks and results in these ways. */
async function pretender(checks, result, options) {
  const seen = { runs: 0, connections: 0 };
  const server = await serving(async (request, response) => {
    await text(request);
    (({ checks, result })[request.url.split("/").at(-1)] ?? json({ runId: "r", runToken: "t" }))(
      response,
    );
  });
  server.on("connection", () => seen.connections++);
  const kernel = kernelOf({ url: server.url, token: "t", ...options });
  return {
    seen,
    server,
    tool: protectTool(() => ++seen.runs && "raw", { kernel, name: "get_it" }),
  };
}

it("neither runs a tool nor releases its result on nonsense", async () => {
  const odd = [
    null,
    [ALLOW],
    {},
    { verdict: "allow" },
    { ...FRAMED, verdict: "ALLOW" },
    { verdict: "ask" },
  ];
  for (const reply of [
    ...odd.map((body) => json(body)),
    ...[302, 500].map((status) => json(FRAMED, status)),
    json({ error: "the ledger is away" }, 503),
    (response) => response.end("<html>"),
    (response) => response.socket.end("SSH-2.0\r\n"),
    (response) =>
      response.socket.end(
        `HTTP/1.1 200 OK\r\ncontent-length: 999\r\n\r\n${JSON.stringify(FRAMED)}`,
      ),
  ]) {
    for (const [runs, answers] of [
      [reply, json(FRAMED)],
      [json(ALLOW), reply],
    ].entries()) {
      const { tool, seen } = await pretender(...answers);
      await assert.rejects(tool(), KernelUnavailable);
      assert.equal(seen.runs, runs);
    }
  }
  for (const frame of [undefined, {}, "raw", { mode: "content" }]) {
    await assert.rejects(
      (await pretender(json(ALLOW), json({ ...ALLOW, frame }))).tool(),
      KernelUnavailable,
    );
  }
});

it("gives up on a silent kernel", async () => {
  const { tool, seen } = await pretender(() => undefined, json(FRAMED), { timeoutMs: 100 });
  await assert.rejects(tool(), /timed out/);
  assert.equal(seen.runs, 0);
});

it("reuses its connection", async () => {
  const { tool, seen } = await pretender(json(ALLOW), json(FRAMED));
  for (let n = 0; n < 5; n++) assert.equal(await tool(), "raw");
  assert.deepEqual(seen, { runs: 5, connections: 1 });
});

it("names a mistake in the set-up", async () => {
  const url = "http://127.0.0.1:1";
  for (const [options, message] of [
    [{ presett: "safe" }, /no option `presett`/],
    [{ preset: "safe", policy: "a.yaml" }, /not both/],
    [{ url: "ftp://127.0.0.1", token: "t" }, /looks like/],
    [{ url }, /WRITGATE_AUTH_TOKEN/],
    [{ url, token: "a\nb" }, /one line/],
    [{ url, token: "t", onApproval: () => true }, /operatorToken/],
  ]) {
    assert.throws(() => createKernel(options), { name: "SetupError", message });
  }
  const kernel = kernelOf({ preset: "saef" });
  await assert.rejects(kernel.ready(), { name: "SetupError", message: /saef/ });
  await assert.rejects(protectTool(assert.fail, { kernel })(), { name: "SetupError" });
});

function node(script, env = process.env) {
  const args = ["--input-type=module", "-e", `import { createKernel } from "writgate"; ${script}`];
  return spawnSync(process.execPath, args, { env, encoding: "utf8" });
}

it("says how to get a missing program", () => {
  assert.match(
    node("createKernel()", { PATH: "" }).stderr,
    /cannot find the `writgate` program.*cargo install/,
  );
  assert.match(
    node("await createKernel().ready()", { WRITGATE_BINARY: "/no/such" }).stderr,
    /ENOENT/,
  );
});

for (const ending of ["", "await kernel.close()", "throw 1", "process.kill(process.pid, 9)"]) {
  it(`leaves no sidecar behind after \`${ending}\``, async () => {
    const start =
      "const kernel = await createKernel().ready(); console.log(String(kernel.sidecar.pid))";
    const pid = node(`${start}; ${ending}`).stdout.trim();
    assert.match(pid, /^\d+$/);
    const isRunning = () =>
      /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", pid]).stdout.toString());
    for (let tries = 0; tries < 1200 && isRunning(); tries++) await sleep(50);
    assert.ok(!isRunning());
  });
}
