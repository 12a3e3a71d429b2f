/** Any value as JSON for the kernel, and the kernel's edits put back into that value. */

import { isUtf8 } from "node:buffer";
import { WritgateError } from "./errors.js";
import { isRecord, MAX_DEPTH, stringify, type Json } from "./json.js";
import { viewOf, type Bodies, type View } from "./views.js";

const CIRCULAR = "[circular]";
const LEGIBLE = /[ -~]{8,}/g;
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** All that a model could be shown of `value`, as plain JSON. */
export function encode(value: unknown, bodies?: Bodies, above: unknown[] = []): unknown {
  switch (typeof value) {
    case "string":
      return value.replace(LONE_SURROGATE, "\ufffd");
    case "number":
      return Number.isFinite(value) ? value : String(value);
    case "boolean":
    case "bigint":
      return value;
    case "object":
      break;
    default:
      return null;
  }
  if (value === null) return null;
  const bytes = bytesOf(value);
  if (bytes) return textOf(bytes);
  if (above.includes(value)) return CIRCULAR;
  if (above.length >= MAX_DEPTH) {
    throw new WritgateError(`the value is nested more than ${MAX_DEPTH} deep`, "too_deep");
  }
  const inner = (item: unknown) => encode(item, bodies, [...above, value]);
  if (Array.isArray(value) || value instanceof Set) return Array.from(value, inner);
  if (hasOwnJson(value)) return inner(value.toJSON());
  const view = bodies?.get(value) ?? viewOf(value);
  if (view) return inner(view.content);
  return Object.fromEntries([...fieldsOf(value)].map(([name, [, item]]) => [name, inner(item)]));
}

/** A result for a place that takes only text. */
export function asText(value: unknown): string {
  const plain = encode(value);
  return typeof plain === "string" ? plain : stringify(plain);
}

/** `value` itself if the kernel changed nothing, else a copy with its masks and cuts. */
export function restore(value: unknown, sent: unknown, got: unknown, bodies?: Bodies): unknown {
  return same(sent, got) ? value : graft(value, sent, got, bodies);
}

/** How many values `sent` is: itself, and all within it. */
export function count(sent: unknown): number {
  const inner: unknown[] = typeof sent === "object" && sent ? Object.values(sent) : [];
  return inner.reduce((sum: number, item) => sum + count(item), 1);
}

/** `sent` with each string, list and object cut to `size`. */
export function clip(sent: unknown, size: number): unknown {
  if (typeof sent === "string" && sent.length > size)
    return encode(`${sent.slice(0, size)}… [cut]`);
  if (Array.isArray(sent)) {
    const kept = sent.slice(0, size).map((item) => clip(item, size));
    return sent.length > size ? [...kept, "[cut]"] : kept;
  }
  if (!isRecord(sent)) return sent;
  const kept = Object.entries(sent).slice(0, size);
  return Object.fromEntries(kept.map(([name, item]) => [name, clip(item, size)]));
}

function graft(value: unknown, sent: unknown, got: unknown, bodies?: Bodies): unknown {
  // A way back up would lead to the unmasked original.
  if (same(sent, got) && !loops(sent)) return value;
  if (typeof value !== "object" || value === null) return got;
  const bytes = bytesOf(value);
  if (bytes) return typeof got === "string" ? graftBytes(bytes, sent as string, got) : got;
  if (Array.isArray(sent) && Array.isArray(got) && !hasOwnJson(value)) {
    const items = [...(value as Iterable<unknown>)];
    const edited = got.map((item: unknown, at) => graft(items[at], sent[at], item, bodies));
    return value instanceof Set ? new Set(edited) : edited;
  }
  if (!isRecord(sent) || !isRecord(got) || hasOwnJson(value)) return got;
  const view = bodies?.get(value) ?? viewOf(value);
  if (view) return rebuilt(view, graft(view.content, sent, got) as Json);
  const fields = fieldsOf(value);
  const edited = Object.entries(got).map(([name, item]): [unknown, unknown] => {
    const field = fields.get(name);
    return field ? [field[0], graft(field[1], sent[name], item, bodies)] : [name, item];
  });
  if (value instanceof Map) return new Map(edited);
  // Private fields cannot be copied, so only a class's methods come along.
  const copy = Object.fromEntries(edited) as object;
  return Object.setPrototypeOf(copy, Object.getPrototypeOf(value) as object | null);
}

function rebuilt(view: View, content: Json): unknown {
  try {
    return view.rebuild(content);
  } catch {
    // A mask or a summary need not fit where the original stood.
    return content;
  }
}

/** Each field under its name on the wire, with its real key. */
function fieldsOf(value: object): Map<string, [unknown, unknown]> {
  const own: [unknown, unknown][] = value instanceof Map ? [...value] : Object.entries(value);
  if (value instanceof Error) own.push(["message", value.message]);
  const fields = new Map<string, [unknown, unknown]>();
  for (const [key, item] of own) {
    if (item === undefined) continue;
    let name = asText(key);
    while (fields.has(name)) name += "'";
    fields.set(name, [key, item]);
  }
  return fields;
}

function hasOwnJson(value: object): value is { toJSON(): unknown } {
  return typeof (value as Json).toJSON === "function";
}

function bytesOf(value: object): Buffer | undefined {
  if (value instanceof ArrayBuffer) return Buffer.from(value);
  if (!ArrayBuffer.isView(value)) return undefined;
  return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
}

const isText = (bytes: Buffer) => !bytes.includes(0) && isUtf8(bytes);

/** Text as it is; of binary data only the legible stretches, so an image fits the budget. */
function textOf(bytes: Buffer): string {
  if (isText(bytes)) return bytes.toString();
  return [`[${bytes.length} bytes]`, ...(bytes.toString("latin1").match(LEGIBLE) ?? [])].join("\n");
}

function graftBytes(bytes: Buffer, sent: string, got: string): Buffer {
  const stretches = got.split("\n").slice(1);
  if (isText(bytes) || stretches.length !== sent.split("\n").length - 1) return Buffer.from(got);
  let next = 0;
  const edited = bytes.toString("latin1").replace(LEGIBLE, () => stretches[next++] ?? "");
  return Buffer.from(edited, "latin1");
}

function same(sent: unknown, got: unknown): boolean {
  if (typeof sent !== "object" || typeof got !== "object" || !sent || !got) {
    // 5n comes back as 5, and 1e20 as a bigint.
    const mixed = [typeof sent, typeof got].sort().join() === "bigint,number";
    return mixed ? Number(sent) === Number(got) : sent === got;
  }
  const names = Object.keys(sent);
  return (
    Array.isArray(sent) === Array.isArray(got) &&
    names.length === Object.keys(got).length &&
    names.every((name) => same((sent as Json)[name], (got as Json)[name]))
  );
}

function loops(sent: unknown): boolean {
  return typeof sent === "object" && sent ? Object.values(sent).some(loops) : sent === CIRCULAR;
}
