import assert from "node:assert/strict";
import { exec, execFile, execSync, fork, spawn, spawnSync } from "node:child_process";
import { text } from "node:stream/consumers";
import { it } from "node:test";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { installGuard } from "writgate/guard";
import { kernelOf, SECRET, serving } from "./support.js";

const requests = [];
const replies = {
  "/json": [200, "application/json", '{"id":18446744073709551617}'],
  "/word": [200, "application/json", '"word"'],
  "/lines": [200, "application/x-ndjson", "1\n2\n"],
  "/plain": [200, "application/json", "not JSON"],
  "/twice": [200, "application/json", '"[1]"'],
  "/objects": [200, "application/json", '{"a":1}\n{"a":2}\n'],
  "/token": [200, "application/json", `"${SECRET}"`],
  "/zipped": [200, "application/json", gzipSync('"word"')],
  "/gateway": [502, "application/json", "Bad gateway"],
  "/latin": [200, "text/plain; charset=latin1", Buffer.from("é", "latin1")],
  "/key": [200, "text/plain", `key ${SECRET}`],
  "/empty": [204, "text/plain", ""],
  "/image": [200, "image/png", Buffer.from([0x89, 0xff, 0])],
  "/long": [200, "text/plain", "word ".repeat(100_000)],
};
const handler = async (request, response) => {
  requests.push(`${request.method} ${request.url} ${await text(request)}`.trim());
  const [page, isChunked] = request.url.split("?");
  const [status, type, body] = replies[page] ?? [404, "text/plain", "not here"];
  if (!isChunked && status !== 204) response.setHeader("content-length", Buffer.byteLength(body));
  if (page === "/zipped") response.setHeader("content-encoding", "gzip");
  response.writeHead(status, { "content-type": type }).end(body);
};
const [site, other] = [await serving(handler), await serving(handler)];
const kernel = kernelOf({
  yaml: `
entitlements:
  - toolClass: http
    actions: [get, post]
    constraints: {allowedHosts: ["${new URL(site.url).host}"], allowedNetworks: [127.0.0.1/32]}
  - {toolClass: file, actions: [read], constraints: {allowedPaths: ["./**"]}}
  - {toolClass: shell, constraints: {allowedCommands: [echo, ls, seq, printf]}}
rules: [{id: all, priority: 1, match: {}, decision: allow}]
quarantine: {afterDenials: 99}
sequences: {denied_capability_then_escalation: off}
`,
});

function guarded(options, work) {
  return async () => {
    requests.length = 0;
    const remove = installGuard({ kernel, ...options });
    await kernel.run({}, work).finally(remove);
  };
}

it(
  "routes fetch through the kernel",
  guarded({}, async () => {
    assert.equal(await (await fetch(`${site.url}/json`)).text(), replies["/json"][2]);
    assert.equal(await (await fetch(`${site.url}/word`)).json(), "word");
    assert.equal((await fetch(`${site.url}/empty`, { method: "POST", body: "hi" })).status, 204);
    assert.equal(requests.at(-1), "POST /empty hi");
    const missing = await fetch(new URL("/missing", site.url));
    assert.deepEqual([missing.status, await missing.text()], [404, "not here"]);
    for (const page of ["/image", "/long"]) {
      await assert.rejects(fetch(site.url + page), { code: "not_whole" });
    }
    assert.equal(await (await fetch(`${site.url}/key`)).text(), "key [REDACTED:github]");
  }),
);

it(
  "gives a JSON string as one, however it was sent",
  guarded({}, async () => {
    for (const page of ["/word?chunked", "/zipped", "/zipped?chunked"]) {
      assert.equal(await (await fetch(site.url + page)).json(), "word");
    }
    assert.equal(await (await fetch(`${site.url}/token`)).json(), "[REDACTED:github]");
  }),
);

it(
  "gives a body that is not JSON as it came",
  guarded({}, async () => {
    for (const page of [
      "/lines",
      "/lines?chunked",
      "/plain",
      "/twice",
      "/gateway?chunked",
      "/objects?chunked",
    ]) {
      assert.equal(await (await fetch(site.url + page)).text(), replies[page.split("?")[0]][2]);
    }
    const latin = await fetch(`${site.url}/latin`);
    assert.deepEqual(
      [latin.headers.get("content-type"), await latin.text()],
      ["text/plain; charset=utf-8", "é"],
    );
  }),
);

it(
  "sends no request that must not follow a redirect",
  guarded({}, async () => {
    for (const redirect of ["error", "manual"]) {
      await assert.rejects(fetch(site.url, { redirect }), {
        code: "unmediated",
        message: /directHosts/,
      });
    }
    assert.deepEqual(requests, []);
    assert.ok((await fetch(`${site.url}/json`, { redirect: "follow" })).ok);
  }),
);

it(
  "gives a command's output whole and in its encoding, or throws",
  guarded({}, async () => {
    const run = promisify(execFile);
    assert.equal((await run("seq", [1, 1000])).stdout.split("\n").length, 1001);
    await assert.rejects(run("seq", [1, 100_000]), { code: "not_whole", stdout: /^1\n2\n/ });
    for (const encoding of ["buffer", null, "hex", "latin1"]) {
      await assert.rejects(run("printf", ["\\377\\376"], { encoding }), { code: "not_whole" });
    }
    const printed = async (encoding) => (await run("printf", ["é\\000\\033"], { encoding })).stdout;
    assert.deepEqual(await printed("buffer"), Buffer.from("é\0\x1b"));
    assert.equal(await printed("hex"), "c3a9001b");
  }),
);

it(
  "sends nothing that the policy denies",
  guarded({}, async () => {
    await assert.rejects(fetch(other.url), { name: "Denied" });
    await assert.rejects(fetch(site.url, { method: "DELETE" }), { name: "Denied" });
    assert.deepEqual(requests, []);
  }),
);

it(
  "can refuse instead, and leaves a direct host alone",
  guarded(
    { fetch: "refuse", childProcess: "refuse", directHosts: [new URL(other.url).host] },
    async () => {
      await assert.rejects(fetch(site.url), { code: "unmediated" });
      assert.throws(() => exec("echo hi"), { code: "unmediated" });
      assert.equal(await (await fetch(`${other.url}/key`)).text(), `key ${SECRET}`);
    },
  ),
);

it(
  "routes exec and execFile, and refuses the other ways to start a program",
  guarded({}, async () => {
    assert.equal((await promisify(exec)("echo hi")).stdout, "hi\n");
    const echoed = await new Promise((done) => execFile("echo", ["$HOME"], (...all) => done(all)));
    assert.deepEqual(echoed, [null, "$HOME\n", ""]);
    await assert.rejects(promisify(execFile)("ls", ["missing"]), { code: 2, stderr: /missing/ });
    await assert.rejects(promisify(exec)("touch x"), { code: "command_not_allowed" });
    await assert.rejects(promisify(exec)("echo hi", { env: { A: "b" } }), { code: "unmediated" });
    for (const start of [spawn, spawnSync, execSync, fork]) {
      assert.throws(() => start("true"), { code: "unmediated" });
    }
    await kernelOf({ preset: "safe" }).ready();
  }),
);

it("knows a direct host by its scheme's own port, and by no other", async (test) => {
  test.mock.method(globalThis, "fetch", async () => "direct");
  await guarded({ fetch: "refuse", directHosts: ["model.test:443"] }, async () => {
    assert.equal(await fetch("https://model.test/"), "direct");
    for (const url of ["http://model.test/", "https://model.test:8443/"]) {
      await assert.rejects(fetch(url), { code: "unmediated" });
    }
  })();
});

it("comes off again", async () => {
  installGuard({ kernel })();
  assert.equal(execSync("echo hi").toString(), "hi\n");
  assert.equal((await fetch(other.url)).status, 404);
});
