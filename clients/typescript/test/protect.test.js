import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { it } from "node:test";
import { ApprovalRequired, CallFailed, Denied, protectTool, protectTools } from "writgate";
import { namedArguments, parameterNames } from "../dist/parameters.js";
import { kernelOf, SECRET } from "./support.js";

const kernel = kernelOf({
  yaml: `
extends: safe
quarantine: {afterDenials: 99}
sequences: {denied_capability_then_escalation: off}
rules:
  - {id: no-prod, priority: 1, decision: deny, match: {parameters: {env: {in: [prod]}}}}
  - {id: no-id, priority: 1, decision: deny, match: {parameters: {id: {in: ["18446744073709551617"]}}}}
  - {id: ask, priority: 2, decision: require-approval, match: {capability: tool.get_held}}
`,
});
const MASK = "[REDACTED:github]";
const BIG = 2n ** 64n + 1n;
const through = (value) => kernel.run({}, () => protectTool(() => value, { name: "get_value" })());
const never = () => assert.fail("it ran");

it("runs a read, and gives a typed error for a denial or a held call", async () => {
  const tools = protectTools({ get_sum: (a, b) => a + b, delete_order: never, get_held: never });
  assert.deepEqual(
    [await tools.get_sum(1, 2), tools.get_sum.name, tools.get_sum.length],
    [3, "get_sum", 2],
  );
  const denial = await tools.delete_order(1).catch((error) => error);
  assert.ok(denial instanceof Denied && denial.message.includes(denial.reason) && denial.callId);
  assert.equal(denial.code, "no_matching_rule");
  await assert.rejects(
    tools.get_held(),
    (error) => error instanceof ApprovalRequired && !!error.approvalId,
  );
});

it("shows rules each argument under its name, with all its digits", async () => {
  const tools = protectTools({
    get_a: (id, env) => env,
    get_b: ({ env }) => env,
    get_c: { execute: (a) => a, params: ["env"] },
  });
  const all = (env) => [tools.get_a(BIG - 1n, env), tools.get_b({ env }), tools.get_c.execute(env)];
  assert.deepEqual(await Promise.all(all("test")), ["test", "test", "test"]);
  await Promise.all(all("prod").map((call) => assert.rejects(call, { rule: "no-prod" })));
  await assert.rejects(tools.get_a(BIG, "test"), { rule: "no-id" });
});

it("reads parameters out of any ordinary source", () => {
  for (const [source, names] of [
    ["async to => f(a, b)", ["to"]],
    [
      "function* f(a /* x, y) */, b = g(1, ')'), // c,\n {d, e}, ...rest) {}",
      ["a", "b", "", "...rest"],
    ],
    ["async send(größe, $b = [1, 2]) {}", ["größe", "$b"]],
    ["function () { [native code] }", [""]],
  ]) {
    assert.deepEqual(parameterNames(source), names);
  }
  assert.deepEqual(namedArguments(["", "to", "...cc"], [{ to: 1 }, 2, 3, 4]), {
    to: 1,
    to_: 2,
    cc: [3, 4],
  });
});

it("has the kernel's driver carry out a capability", async () => {
  const tools = protectTools({ a: "file.read", b: { toolClass: "file", action: "read" } });
  for (const read of [tools.a, tools.b]) {
    assert.equal((await read({ path: "docs/report.md" })).content, "Sales rose.");
    await assert.rejects(read({ path: "docs/missing.md" }), CallFailed);
    await assert.rejects(read({ path: "private.txt" }), { code: "path_not_allowed" });
  }
});

it("takes a declaration, and a bad one stops only its own tool", async () => {
  const declarations = {
    twiddle: { effect: "read" },
    get_x: { effect: "delete" },
    get_y: { effect: "raed" },
  };
  const tools = protectTools(
    { frob: never, twiddle: () => 1, get_x: never, get_y: never },
    { declarations },
  );
  await assert.rejects(tools.get_y(), { name: "RequestRefused", message: /tool get_y/ });
  assert.equal(await tools.twiddle(), 1);
  for (const denied of [tools.frob, tools.get_x]) await assert.rejects(denied(), Denied);
});

it("throws a tool's own error, unless it holds a secret", async () => {
  const error = new RangeError("no such order");
  const tools = protectTools({
    get_a: () => Promise.reject(error),
    get_b: () => Promise.reject(new Error(SECRET)),
  });
  await assert.rejects(tools.get_a(), (thrown) => thrown === error);
  await assert.rejects(
    tools.get_b(),
    (thrown) => thrown instanceof CallFailed && !thrown.stack.includes(SECRET),
  );
});

it("keeps `this`, and a generator stays a stream", async () => {
  const { get_lines } = protectTools({
    *get_lines() {
      yield* [this.first, SECRET];
    },
  });
  const lines = [];
  for await (const line of get_lines.call({ first: "a" })) lines.push(line);
  assert.deepEqual(lines, ["a", MASK]);
});

class Order {
  constructor(note) {
    Object.assign(this, { note, day: new Date(0), id: BIG, missing: NaN });
  }
}
const image = randomBytes(1 << 20).fill(0, 0, 1);

it("gives back a clean result as the very object", async () => {
  const loop = {};
  loop.self = { loop };
  const scalars = [undefined, null, "", "lone \ud800 天気", BIG, -BIG, 5n, 1e20, 1e300, -0, NaN];
  const objects = [
    image,
    new Uint8Array([1, 255]),
    new Date(0),
    new URL("http://a.test"),
    new Order("a"),
    loop,
  ];
  const odd = [
    new Map([
      [1, new Set([BIG])],
      ["1", 2],
    ]),
    [undefined, () => 1],
    JSON.parse('{"__proto__": 1}'),
  ];
  for (const value of [...scalars, ...objects, ...odd, `"${BIG}" \\" ${BIG}`]) {
    assert.equal(await through(value), value);
  }
});

it("changes nothing but the secret when it masks", async () => {
  for (const make of [
    (note) => new Order(note),
    (note) => Buffer.from(note),
    (note) =>
      Buffer.concat([image.subarray(0, 999), Buffer.from(`\0${note}\0`), image.subarray(0, 999)]),
    (note) => new Map([[7, [new Set([note]), 1e20, 5n, { image }]]]),
  ]) {
    const original = make(SECRET);
    assert.deepEqual(await through(original), make(MASK));
    assert.deepEqual(original, make(SECRET));
  }
  const loop = { note: SECRET };
  loop.inner = { loop };
  assert.deepEqual(await through(loop), { note: MASK, inner: { loop: "[circular]" } });
});

it("cuts a result beyond the sidecar's limit, and withholds one that is too deep", async () => {
  const shown = await through({ day: new Date(0), text: "word ".repeat(2 << 20) });
  assert.ok(shown.day instanceof Date && shown.text.length < 300_000 && shown.text.includes("cut"));
  const { samples } = await through({ samples: Array(1_100_000).fill(0) });
  assert.deepEqual(samples.slice(0, 3), [0, 0, 0]);
  await assert.rejects(through(JSON.parse("[".repeat(99) + "]".repeat(99))), { code: "too_deep" });
});
