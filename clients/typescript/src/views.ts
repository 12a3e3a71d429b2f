/** What an object holds that its own fields do not show, read without using it up. */

import { isPlain, isRecord, type Json } from "./json.js";
import { MAX_VALUES } from "./link.js";

/** An object's content, and how to make one of its kind from an edit of that. */
export interface View {
  content: unknown;
  rebuild(content: unknown): unknown;
}

type Bytes = Buffer<ArrayBuffer>;

// A promise that takes longer is a handle, such as a job's `finished`, and may never settle.
const PROMISE_MS = 2000;
const MAX_DEPTH = 60;

const readEarlier = new WeakMap<object, View>();

/** The view of a form, of headers, or of what `readAhead` has read. */
export function viewOf(value: object): View | undefined {
  if (isPlain(value) || Array.isArray(value)) return undefined;
  return readEarlier.get(value) ?? entriesView(value);
}

/** Whether it is a `URLSearchParams` or a `FormData`, also another library's. */
export function isForm(value: unknown): value is object {
  return ["URLSearchParams", "FormData"].includes(kindOf(value));
}

/** Reads the bodies and blobs in a call's arguments. */
export async function readArguments(args: object): Promise<void> {
  await readAhead(args, new Set(), 0);
}

/** Reads the bodies, blobs, generators and promises in a result. */
export async function readResult(result: unknown): Promise<void> {
  await readAhead(result, new Set(), 0, performance.now() + PROMISE_MS);
}

async function readAhead(value: unknown, met: Set<unknown>, depth: number, deadline?: number) {
  if (!isObject(value) || met.has(value) || depth > MAX_DEPTH) return;
  met.add(value);
  const isData = isPlain(value) || Array.isArray(value);
  const read = isData ? undefined : await lazyView(value, deadline);
  if (read) readEarlier.set(value, read);
  // Another class's promises and streams are its own business: it may be a connection.
  const inner = isData
    ? Object.values(value)
    : value instanceof Map || value instanceof Set
      ? [...value.values()]
      : [viewOf(value)?.content];
  for (const item of inner) if (isObject(item)) await readAhead(item, met, depth + 1, deadline);
}

async function lazyView(value: object, deadline?: number): Promise<View | undefined> {
  const kind = kindOf(value);
  if (kind === "Response" || kind === "Request") return messageView(value as Response | Request);
  if (value instanceof Blob) return blobView(value);
  // In an argument, a generator or a promise is part of the caller's context.
  if (deadline === undefined) return undefined;
  if (/^(Generator|(Array|Map|Set) Iterator|Iterator Helper)$/.test(kind)) {
    return iteratorView(value as Iterator<unknown>);
  }
  return value instanceof Promise ? promiseView(value, deadline) : undefined;
}

async function messageView(message: Response | Request): Promise<View | undefined> {
  // The clone of a Node stream, as in node-fetch, stalls until the original is read as well.
  if (message.body && !(message.body instanceof ReadableStream)) return undefined;
  const { url, headers } = message;
  const isTaken = !message.body || message.bodyUsed || message.body.locked;
  const body = isTaken ? null : Buffer.from(await message.clone().arrayBuffer());
  const line =
    "status" in message
      ? { status: message.status, statusText: message.statusText }
      : { method: message.method };
  const rebuild = (edited: unknown) => {
    const { url, body, ...init } = edited as { url: string; body: Bytes | null } & ResponseInit;
    if (body === undefined) return edited;
    const headers = new Headers(init.headers);
    headers.delete("content-length");
    if (!("status" in message)) return new Request(url, { ...init, headers, body });
    return Object.defineProperty(new Response(body, { ...init, headers }), "url", { value: url });
  };
  return { content: { url, ...line, headers, body }, rebuild };
}

async function blobView(blob: Blob): Promise<View> {
  const [{ type }, body] = [blob, Buffer.from(await blob.arrayBuffer())];
  const rebuild = (edited: unknown) => {
    const { name, body } = edited as { name?: string; body?: Bytes };
    if (!body) return edited;
    return name === undefined ? new Blob([body], { type }) : new File([body], name, { type });
  };
  return { content: { name: (blob as File).name, type, body }, rebuild };
}

function iteratorView(iterator: Iterator<unknown>): View {
  const items: unknown[] = [];
  for (let step; items.length < MAX_VALUES && !(step = iterator.next()).done;) {
    items.push(step.value);
  }
  // It can be read only once, so it is made to give the same items again.
  const again = items.values();
  Object.defineProperty(iterator, "next", { value: () => again.next(), configurable: true });
  return { content: items, rebuild: (edited) => (edited as unknown[]).values() };
}

function promiseView(promise: Promise<unknown>, deadline: number): Promise<View | undefined> {
  return new Promise((done) => {
    const timer = setTimeout(done, Math.max(deadline - performance.now(), 0), undefined);
    void promise
      .then(
        (content) => done({ content, rebuild: (edited) => Promise.resolve(edited) }),
        () => done(undefined),
      )
      .finally(() => clearTimeout(timer));
  });
}

function entriesView(value: object): View | undefined {
  const { entries } = value as Json;
  const isOwnKind = value instanceof Map || value instanceof Set || ArrayBuffer.isView(value);
  if (typeof entries !== "function" || !(Symbol.iterator in value) || isOwnKind) return undefined;
  const fields = new Map<string, unknown[]>();
  try {
    for (const [key, item] of entries.call(value) as Iterable<[unknown, unknown]>) {
      const name = String(key);
      (fields.get(name) ?? fields.set(name, []).get(name))?.push(item);
    }
  } catch {
    // A handle, whose method of that name means something else.
    return undefined;
  }
  const content = [...fields].map(([name, all]) => [name, all.length > 1 ? all : all[0]] as const);
  const rebuild = (edited: unknown) => {
    if (!(isForm(value) || kindOf(value) === "Headers") || !isRecord(edited)) return edited;
    const copy = new (value.constructor as typeof URLSearchParams)();
    for (const [name, items] of Object.entries(edited)) {
      for (const item of [items].flat()) copy.append(name, item as string);
    }
    return copy;
  };
  return { content: Object.fromEntries([...Object.entries(value), ...content]), rebuild };
}

function isObject(value: unknown): value is object {
  return typeof value === "object" && value !== null;
}

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}
