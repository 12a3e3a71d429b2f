import assert from "node:assert/strict";
import { Socket } from "node:net";
import { it } from "node:test";
import { setImmediate as tick } from "node:timers/promises";
import { protectTool } from "writgate";
import { kernelOf, SECRET, serving } from "./support.js";

const kernel = kernelOf({ preset: "assistant" });
const MASK = "[REDACTED:github]";
const through = (value) => kernel.run({}, () => protectTool(() => value, { name: "get_value" })());

class Handle {
  get next() {
    return assert.fail("its getter ran");
  }
  entries() {
    assert.fail("it was taken for a collection");
  }
  [Symbol.iterator]() {
    assert.fail("it was iterated");
  }
}

function formOf(name, value) {
  const form = new FormData();
  form.append(name, value);
  return form;
}

const text = (body) => body.text();
const typed = (body, type) => new Response(body, { headers: { "content-type": type } });

for (const [kind, make, read] of [
  ["a Response", (note) => new Response(note, { status: 404 }), text],
  [
    "a Response in data",
    (note) => ({ all: [typed(note, "application/json")] }),
    (shown) => text(shown.all[0]),
  ],
  ["a query", (note) => new URLSearchParams(`a=1&a=${note}`), (shown) => shown.getAll("a")[1]],
  ["a form", (note) => formOf("a", note), (shown) => shown.get("a")],
  ["headers", (note) => new Headers({ note }), (shown) => shown.get("note")],
]) {
  it(`masks ${kind}, and leaves a clean one to be read`, async () => {
    assert.equal(await read(await through(make(SECRET))), MASK);
    const clean = make("a");
    assert.equal(await through(clean), clean);
    assert.equal(await read(clean), "a");
  });
}

it("passes a form's file whole, beside a field that is masked", async () => {
  const form = formOf("file", new Blob(["a,b\n".repeat(3_000_000)], { type: "text/csv" }));
  const getIt = protectTool((it) => it, { name: "get_it" });
  assert.equal(await kernel.run({}, () => getIt(form)), form);
  form.append("note", SECRET);
  const shown = await through(form);
  const { name, type, size } = shown.get("file");
  assert.deepEqual([shown.get("note"), name, type, size], [MASK, "blob", "text/csv", 12_000_000]);
});

it("never gets a body cut by reading it", async () => {
  for (const [count, words, beside] of [
    [1, 50_000, 0],
    [6, 8000, 0],
    [1, 8000, 35_000],
  ]) {
    const body = "word ".repeat(words);
    const all = Array.from({ length: count }, () => new Response(body));
    const result = { all, more: "word ".repeat(beside) };
    assert.equal(await through(result), result);
    for (const one of all) assert.equal(await one.text(), body);
  }
  const [, small] = await through([new Response("word ".repeat(50_000)), new Response(SECRET)]);
  assert.equal(await small.text(), MASK);
});

it("leaves a body that is still coming to its reader", async () => {
  for (const type of ["text/event-stream", "text/plain"]) {
    let source;
    const response = typed(new ReadableStream({ start: (one) => (source = one) }), type);
    source.enqueue(Buffer.from("a"));
    assert.equal(await through(response), response);
    source.enqueue(Buffer.from("b"));
    source.close();
    assert.equal(await response.text(), "ab");
  }
});

const endless = await serving((_, response) => {
  response.writeHead(200, { "content-type": "text/plain" }).write("word ".repeat(20_000));
});

it("lets a fetch whose body was left unread be aborted", async () => {
  const controller = new AbortController();
  const response = await fetch(endless.url, { signal: controller.signal });
  assert.equal(await through(response), response);
  controller.abort();
  await tick();
});

it("passes a handle both ways untouched", async () => {
  const used = new Response("a");
  await used.text();
  const context = {
    all: [new Socket(), new AbortController(), new Handle(), used],
    rows: [1].values(),
    finished: new Promise(() => undefined),
  };
  const getIt = protectTool((it) => it, { name: "get_it" });
  assert.equal(await kernel.run({}, () => getIt(context)), context);
  assert.deepEqual([...context.rows], [1]);
});

it("checks an argument inside its object", async () => {
  const send = protectTool((form) => form && "sent", { name: "send_email" });
  for (const make of [(to) => new URLSearchParams({ to }), (to) => formOf("to", to)]) {
    await kernel.run("Write to bob@example.org", async (run) => {
      run.label("email");
      assert.equal(await send(make("bob@example.org")), "sent");
      await assert.rejects(send(make("eve@evil.test")), { code: "provenance" });
    });
  }
});
