/** The arguments of a call by name, since rules and provenance know them by name. */

import { isPlain, type Json } from "./json.js";
import { isForm, viewOf } from "./views.js";

const INERT = /\/\*[\s\S]*?\*\/|\/\/.*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`(?:\\.|[^`\\])*`/g;
const NAME = /^(?:\.\.\.)?\s*([\p{ID_Start}_$][\p{ID_Continue}$]*)/u;

/** The names in a function's source; "" for a destructured parameter, and "...name" for a rest. */
export function parameterNames(source: string): string[] {
  const code = source.replace(INERT, " ");
  const lone = /^(?:async\s+)?([^\s(),=]+)\s*=>/.exec(code);
  if (lone?.[1]) return [lone[1]];
  const parts = [""];
  let depth = 0;
  for (const character of code.slice(code.indexOf("(") + 1)) {
    depth += Number("([{".includes(character)) - Number(")]}".includes(character));
    if (depth < 0) break;
    if (character === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += character;
  }
  return parts.map((part) => NAME.exec(part.trim())?.[0].replace(/\s/g, "") ?? "");
}

/** A first argument that is an object or a form, or one that is destructured, stands for its fields. */
export function namedArguments(names: string[], values: unknown[]): Json {
  const named = new Map<string, unknown>();
  const add = (wanted: string, value: unknown) => {
    let name = wanted;
    while (named.has(name)) name += "_";
    if (value !== undefined && typeof value !== "function") named.set(name, value);
  };
  for (const [at, value] of values.entries()) {
    const name = names[at];
    if (value instanceof AbortSignal) continue;
    const fields = isForm(value) ? viewOf(value)?.content : value;
    if (isPlain(fields) && (at === 0 || name === "")) {
      for (const [key, field] of Object.entries(fields)) add(key, field);
    } else if (name?.startsWith("...")) {
      add(name.slice(3), values.slice(at));
      break;
    } else {
      add(name || `arg${at}`, value);
    }
  }
  return Object.fromEntries(named);
}
