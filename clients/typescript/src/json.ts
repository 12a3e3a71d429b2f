/** JSON in which an integer of any size keeps its digits. */

import { randomUUID } from "node:crypto";

export type Json = Record<string, unknown>;

// The sidecar takes 64 levels, and the request has a few of its own.
export const MAX_DEPTH = 60;

// Node 20 can neither write nor read a number's own digits, so they pass as marked strings.
const MARK = `bigint-${randomUUID()}:`;
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;

export function isRecord(value: unknown): value is Json {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Whether it is an object of no class. */
export function isPlain(value: unknown): value is Json {
  const prototype: unknown = isRecord(value) && Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

/** The field at `path` in anything, if it is there. */
export function get(value: unknown, ...path: string[]): unknown {
  return path.reduce((at, key) => (isRecord(at) ? at[key] : undefined), value);
}

export function stringify(value: unknown): string {
  let marked = false;
  const text = JSON.stringify(value, (_, inner: unknown) => {
    if (typeof inner !== "bigint") return inner;
    marked = true;
    return `${MARK}${inner}`;
  });
  return marked ? text.replace(MARKED, "$1") : text;
}

/** An integer that a `number` cannot hold becomes a `bigint`. */
export function parse(text: string): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  const isBig = (token: string) =>
    /^-?[1-9]\d{15,}$/.test(token) && !Number.isSafeInteger(Number(token));
  const marked = text.replace(TOKEN, (token) => (isBig(token) ? `"${MARK}${token}"` : token));
  return JSON.parse(marked, (_, inner: unknown) =>
    typeof inner === "string" && inner.startsWith(MARK) ? BigInt(inner.slice(MARK.length)) : inner,
  );
}
