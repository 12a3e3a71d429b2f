/** Wraps the user's own functions. */

import { SetupError } from "./errors.js";
import { isRecord, type Json } from "./json.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import { namedArguments, parameterNames } from "./parameters.js";
import { collect, isStream } from "./streams.js";
import { shown, type Declaration, type Tool } from "./wire.js";

type AnyFunction = (...args: never[]) => unknown;
type BuiltIn = `${string}.${string}` | { toolClass: string; action: string };
type Described = { execute: AnyFunction } & Omit<ToolOptions, "kernel" | "name">;

/** The same parameters, and always async. A stream stays one; any other lazy result is a list. */
export type Protected<F> = F extends (...args: infer A) => infer R
  ? (
      ...args: A
    ) => R extends Generator<infer I> | AsyncGenerator<infer I>
      ? AsyncGenerator<I>
      : Promise<Awaited<R>>
  : F extends { execute: infer E }
    ? Omit<F, "execute"> & { execute: Protected<E> }
    : <T = unknown>(args?: Json) => Promise<T>;

export interface ToolOptions {
  /** The latest from `createKernel` by default. */
  kernel?: Kernel;
  /** The function's own by default. */
  name?: string;
  description?: string;
  /** A JSON Schema of its arguments. */
  inputSchema?: unknown;
  declaration?: Declaration;
  /** Names for its positional arguments. They are read from its source, which a minifier spoils. */
  params?: string[];
}

// Ari Kernel's clients name a class of actions, and mean the first of them.
const FIRST_ACTION = new Map([
  ["http.read", "http.get"],
  ["http.write", "http.post"],
  ["database.read", "database.query"],
  ["database.write", "database.exec"],
]);

/**
 * Puts a function behind the kernel: check, run, report, and give what may be shown. Given a
 * built-in capability such as "file.read", the kernel's own driver does the work.
 */
export function protectTool<F extends AnyFunction | BuiltIn>(
  target: F,
  options: ToolOptions = {},
): Protected<F> {
  const wrapper = typeof target === "function" ? checked(target, options) : driven(target, options);
  return wrapper as Protected<F>;
}

/** `protectTool` for each entry, named by its key. An entry may also be `{execute, ...options}`. */
export function protectTools<T extends Record<string, AnyFunction | BuiltIn | Described>>(
  tools: T,
  options: { kernel?: Kernel; declarations?: { [K in keyof T]?: Declaration } } = {},
): { [K in keyof T]: Protected<T[K]> } {
  if (!isRecord(tools)) throw new SetupError("protectTools takes an object: {name: function}");
  const entries = Object.entries(tools).map(([name, tool]) => {
    const own = { kernel: options.kernel, name, declaration: options.declarations?.[name] };
    if (!isDescribed(tool)) return [name, protectTool(tool, own)];
    const declaration = tool.declaration ?? own.declaration;
    return [name, { ...tool, execute: checked(tool.execute, { ...tool, ...own, declaration }) }];
  });
  return Object.fromEntries(entries) as { [K in keyof T]: Protected<T[K]> };
}

function isDescribed(tool: unknown): tool is Described {
  return isRecord(tool) && typeof tool.execute === "function";
}

function driven(target: BuiltIn, { kernel }: ToolOptions): AnyFunction {
  const parts: unknown[] = isRecord(target) ? [target.toolClass, target.action] : [target];
  const named = parts.every((part) => typeof part === "string") ? parts.join(".") : "";
  if (!named.includes(".")) {
    throw new SetupError(
      'protect a function, a capability such as "file.read", or {toolClass, action}',
    );
  }
  const capability = FIRST_ACTION.get(named) ?? named;
  return async (args?: Json) =>
    shown(await kernelOrDefault(kernel).currentRun.call(capability, args));
}

function checked(body: AnyFunction, options: ToolOptions): AnyFunction {
  const {
    name = body.name.replace(/^bound /, ""),
    description,
    inputSchema,
    declaration,
  } = options;
  if (!name) throw new SetupError("an anonymous function needs a `name`: the kernel goes by it");
  const tool: Tool = { name, description, inputSchema, declaration };
  const names = options.params ?? parameterNames(Function.prototype.toString.call(body));

  async function call(this: unknown, ...args: unknown[]): Promise<unknown> {
    const run = kernelOrDefault(options.kernel).currentRun;
    const signal = args.find((one) => one instanceof AbortSignal);
    const work = async () => {
      const result: unknown = await Reflect.apply(body, this, args);
      return isStream(result) ? collect(result) : result;
    };
    return run.execute(tool, namedArguments(names, args), work, { signal });
  }

  async function* stream(this: unknown, ...args: unknown[]): AsyncGenerator<unknown> {
    const items = await call.apply(this, args);
    yield* Array.isArray(items) ? items : [items];
  }

  const isGenerator = /GeneratorFunction/.test(Object.prototype.toString.call(body));
  const properties = { name: { value: name }, length: { value: body.length } };
  return Object.defineProperties(isGenerator ? stream : call, properties);
}
