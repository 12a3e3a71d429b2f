/** What a class shows through its getters, such as its private fields. */

import { isPlain, type Json } from "./json.js";

const SIGNS_OF_A_HANDLE = ["on", "addEventListener", "getReader", "getWriter", "close", "then"];

/** Whether it is a connection, a stream, a signal or the like, whose getters may act. */
export function isHandle(value: object): boolean {
  return SIGNS_OF_A_HANDLE.some((name) => typeof (value as Json)[name] === "function");
}

/** The name and value of each getter that it inherits and that does not throw. */
export function gettersOf(value: object): [string, unknown][] {
  if (isPlain(value) || value instanceof Map || isHandle(value)) return [];
  const found: [string, unknown][] = [];
  const met = new Set(Object.getOwnPropertyNames(value));
  for (let at = above(value); at && above(at); at = above(at)) {
    for (const [name, property] of Object.entries(Object.getOwnPropertyDescriptors(at))) {
      if (property.get && !met.has(name)) found.push([name, read(value, name)]);
      met.add(name);
    }
  }
  return found;
}

function above(value: object): object | null {
  return Object.getPrototypeOf(value) as object | null;
}

function read(value: object, name: string): unknown {
  try {
    const item = (value as Json)[name];
    // Nobody else holds a promise that a getter has just made, and its rejection would be fatal.
    if (item instanceof Promise) item.catch(() => undefined);
    return item;
  } catch {
    return undefined;
  }
}
