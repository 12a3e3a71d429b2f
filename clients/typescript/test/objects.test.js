import assert from "node:assert/strict";
import { Socket } from "node:net";
import { it } from "node:test";
import { protectTool } from "writgate";
import { kernelOf, SECRET } from "./support.js";

const kernel = kernelOf({ preset: "assistant" });
const MASK = "[REDACTED:github]";
const through = (value) => kernel.run({}, () => protectTool(() => value, { name: "get_value" })());

class Hidden {
  #note;
  constructor(note) {
    this.#note = note;
  }
  get note() {
    return this.#note;
  }
}

class Awkward {
  get next() {
    return new Awkward();
  }
  get broken() {
    throw new Error("not connected");
  }
  get rejected() {
    return Promise.reject(new Error("not connected"));
  }
}

function formOf(name, value) {
  const form = new FormData();
  form.append(name, value);
  return form;
}

function* once(item) {
  yield item;
}

const text = (body) => body.text();
for (const [kind, make, read] of [
  ["a Response", (note) => new Response(note, { status: 404 }), text],
  ["a Request", (body) => new Request("http://a.test", { method: "POST", body }), text],
  ["a Blob", (note) => new Blob([note]), text],
  ["a query", (note) => new URLSearchParams(`a=1&a=${note}`), (shown) => shown.getAll("a")[1]],
  ["a form's file", (note) => formOf("a", new Blob([note])), (shown) => shown.get("a").text()],
  ["headers", (note) => new Headers({ note }), (shown) => shown.get("note")],
  ["a private field", (note) => new Hidden(new Hidden(note)), (shown) => shown.note.note],
  ["a promise", (note) => [Promise.resolve(new Response(note))], (shown) => shown[0].then(text)],
  ["a generator", (note) => ({ rows: once(note) }), (shown) => [...shown.rows][0]],
]) {
  it(`masks ${kind}, and leaves a clean one to be read`, async () => {
    assert.equal(await read(await through(make(SECRET))), MASK);
    const clean = make("a");
    assert.equal(await through(clean), clean);
    assert.equal(await read(clean), "a");
  });
}

it("passes a handle both ways untouched", async () => {
  const used = new Response("a");
  await used.text();
  const context = {
    all: [new Socket(), new AbortController(), new Awkward(), new Hidden(new Socket()), used],
    finished: new Promise(() => undefined),
  };
  const getIt = protectTool((it) => it, { name: "get_it" });
  assert.equal(await kernel.run({}, () => getIt(context)), context);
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
