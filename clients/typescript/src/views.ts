/** What the platform's own forms, headers and responses hold, which their fields do not show. */

import { isPlain, isRecord, MAX_DEPTH, stringify, type Json } from "./json.js";

/** An object's content, and how to make one of its kind from an edit of that. */
export interface View {
  content: Json;
  rebuild(content: Json): unknown;
}

/** The responses of one result whose bodies were read. */
export type Bodies = ReadonlyMap<object, View>;

// A quarter of the firewall's default budget, for all the responses of a result together.
const ROOM = 50_000;
const DEADLINE_MS = 2000;
const TEXTUAL =
  /^(text\/(?!event-stream)|[^;]*[/+-](json|ndjson|xml|yaml|javascript|urlencoded)\s*(;|$))/i;

// Some versions of Node cancel the original's body when its clone is collected.
const clones = new WeakMap<Response, Response[]>();

/** Whether it is a `URLSearchParams` or a `FormData`. */
export function isForm(value: unknown): value is URLSearchParams | FormData {
  return isRecord(value) && !isPlain(value) && [URLSearchParams, FormData].some(isKindOf(value));
}

/** The view of a form or of headers. A file shows its name, type and size. */
export function viewOf(value: object): View | undefined {
  if (isPlain(value) || !(isForm(value) || isKindOf(value)(Headers))) return undefined;
  const fields = new Map<string, (string | File)[]>();
  for (const [name, item] of value as FormData) {
    (fields.get(name) ?? fields.set(name, []).get(name))?.push(item);
  }
  const content = [...fields].map(([name, items]) => {
    const all = items.map((item) =>
      typeof item === "string" ? item : { name: item.name, type: item.type, size: item.size },
    );
    return [name, all.length > 1 ? all : all[0]] as const;
  });
  const rebuild = (edited: Json) => {
    const copy = new (value.constructor as typeof FormData)();
    for (const [name, items] of Object.entries(edited)) {
      for (const [at, item] of [items].flat().entries()) {
        const file = fields.get(name)?.[at];
        if (!isRecord(item)) copy.append(name, item as string);
        else if (file instanceof Blob) copy.append(name, new File([file], String(item.name), item));
        else return edited;
      }
    }
    return copy;
  };
  return { content: Object.fromEntries(content), rebuild };
}

/** Reads the short, textual bodies of the responses in a result, and leaves them to be read. */
export async function readBodies(result: unknown): Promise<Bodies> {
  const responses = responsesIn(result, new Set(), 0);
  const read = await Promise.all(responses.map((one) => bodyOf(one).catch(() => undefined)));
  const bodies = new Map<object, View>();
  let room = ROOM;
  for (const [at, response] of responses.entries()) {
    const body = read[at];
    if (!body) continue;
    const size = body.length + stringify([response.url, ...response.headers]).length;
    if (size > room) continue;
    room -= size;
    bodies.set(response, responseView(response, body));
  }
  return bodies;
}

function responsesIn(value: unknown, met: Set<unknown>, depth: number): Response[] {
  if (typeof value !== "object" || !value || met.has(value) || depth > MAX_DEPTH) return [];
  met.add(value);
  const below = (items: unknown[]) => items.flatMap((item) => responsesIn(item, met, depth + 1));
  if (Array.isArray(value) || isPlain(value)) {
    // By descriptor, so that no getter runs.
    const own = (name: string): unknown => Object.getOwnPropertyDescriptor(value, name)?.value;
    return below(Object.keys(value).map(own));
  }
  if ([Map, Set].some(isKindOf(value))) return below([...(value as Set<unknown>).values()]);
  return isKindOf(value)(Response) ? [value as Response] : [];
}

/** The whole body, or nothing if it is no text, too long or too slow. */
async function bodyOf(response: Response): Promise<Buffer | undefined> {
  if (!response.body || !TEXTUAL.test(response.headers.get("content-type") ?? "")) return undefined;
  const clone = response.clone();
  clones.set(response, [...(clones.get(response) ?? []), clone]);
  quietenCancel(response.body);
  const reader = (clone.body as ReadableStream<Uint8Array>).getReader();
  // Not awaited: it settles only when the original is done with too.
  const cancel = () => void reader.cancel().catch(() => undefined);
  const chunks: Uint8Array[] = [];
  let room = ROOM;
  const timer = setTimeout(() => {
    room = -1;
    cancel();
  }, DEADLINE_MS);
  try {
    for (let step; room >= 0 && !(step = await reader.read()).done;) {
      chunks.push(step.value);
      room -= step.value.length || 1;
    }
    return room >= 0 ? Buffer.concat(chunks) : undefined;
  } finally {
    clearTimeout(timer);
    cancel();
  }
}

/** On an abort, `fetch` cancels the body. Once the clone is cancelled too, that rejects unhandled. */
function quietenCancel(body: ReadableStream): void {
  const cancel = body.cancel.bind(body);
  const value = (reason: unknown) => cancel(reason).catch(() => undefined);
  Object.defineProperty(body, "cancel", { value, configurable: true });
}

function responseView({ url, status, statusText, headers }: Response, body: Buffer): View {
  const rebuild = (edited: Json) => {
    const { url, body, ...init } = edited as {
      url?: string;
      body?: Buffer<ArrayBuffer>;
    } & ResponseInit;
    if (body === undefined) return edited;
    const headers = new Headers(init.headers);
    headers.delete("content-length");
    return Object.defineProperty(new Response(body, { ...init, headers }), "url", { value: url });
  };
  return { content: { url, status, statusText, headers, body }, rebuild };
}

/** Of that very class and with no fields of its own, so that reading it runs no code of a user's. */
function isKindOf(value: object): (kind: { prototype: unknown }) => boolean {
  return (kind) => Object.getPrototypeOf(value) === kind.prototype && !Object.keys(value).length;
}
