/** MCP tools in this process, with version 1 or 2 of the SDK. It imports nothing from either. */

import { Transcript, UNSEEN } from "./conversations.js";
import { SetupError, WritgateError } from "./errors.js";
import { get, isRecord, type Json } from "./json.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import type { Run } from "./run.js";
import { asText } from "./values.js";
import { optionalText, type Tool } from "./wire.js";

interface Options {
  /** Its tools are the capabilities `mcp.<name>.<tool>`. */
  name: string;
  kernel?: Kernel;
}

type Handler = (request: Json, extra: unknown) => Promise<unknown>;

const MAX_PAGES = 100;

/**
 * Guards every tool of an `McpServer` or a `Server`, also those that are added later. Calls act in
 * the enclosing `kernel.run`, which knows the prompt, or else in a run for the session.
 */
export function protectServer<S extends object>(server: S, options: Options): S {
  const kernel = kernelOrDefault(options.kernel);
  // The SDK has no hook for this, so the dispatch table is the one place that every call passes.
  const table = get(server, "server", "_requestHandlers") ?? get(server, "_requestHandlers");
  if (!(table instanceof Map)) throw new SetupError("this is no MCP server that Writgate knows");
  const lookUp = table.get.bind(table) as (method: string) => Handler | undefined;
  const catalog = new Catalog(options.name);

  table.get = (method: string): Handler | undefined => {
    const handler = lookUp(method);
    if (!handler || !["tools/call", "resources/read", "prompts/get"].includes(method))
      return handler;
    return async (request, extra) => {
      const session = optionalText(get(extra, "sessionId"));
      const run = kernel.conversations.enter(session ? `mcp ${session}` : kernel, new Transcript());
      if (method !== "tools/call") {
        run.label(UNSEEN);
        return handler(request, extra);
      }
      const list = async (params: Json) =>
        lookUp("tools/list")?.({ ...request, method: "tools/list", params }, extra);
      return catalog.call(run, request.params, list, () => handler(request, extra));
    };
  };
  return server;
}

interface Client {
  callTool(params: never, ...rest: never[]): Promise<unknown>;
  listTools(params?: never): Promise<unknown>;
}

/** Guards the tool calls that a `Client` makes, in the current run. */
export function protectClient<C extends Client>(client: C, options: Options): C {
  const kernel = kernelOrDefault(options.kernel);
  const [catalog, callTool] = [new Catalog(options.name), client.callTool.bind(client)];
  const list = (params: Json) => client.listTools(params as never);
  (client as Client).callTool = (params, ...rest) =>
    catalog.call(kernel.currentRun, params, list, () => callTool(params, ...rest));
  for (const method of ["readResource", "getPrompt"]) {
    const read = get(client, method) as (...args: unknown[]) => unknown;
    (client as Json)[method] = (...args: unknown[]) => {
      kernel.currentRun.label(UNSEEN);
      return read.apply(client, args);
    };
  }
  return client;
}

/** One server's tools, which are listed when one is called that it does not know. */
class Catalog {
  readonly #tools = new Map<unknown, Tool>();

  constructor(private readonly server: string) {
    if (!/^[\w-]+$/.test(server ?? "")) {
      throw new SetupError("give the MCP server a `name` of letters, digits, `_` and `-`");
    }
  }

  async call(
    run: Run,
    params: unknown,
    list: (params: Json) => Promise<unknown>,
    body: () => unknown,
  ) {
    const [name, args] = [get(params, "name"), get(params, "arguments")];
    if (!this.#tools.has(name)) await this.#load(list);
    const tool = this.#tools.get(name) ?? { name: `mcp.${this.server}.${asText(name)}` };
    try {
      const shown = await run.execute(tool, isRecord(args) ? args : {}, body);
      return isRecord(shown) && !("handle" in shown) ? shown : asResult(asText(shown));
    } catch (error) {
      if (!(error instanceof WritgateError)) throw error;
      return { ...asResult(error.message), isError: true };
    }
  }

  async #load(list: (params: Json) => Promise<unknown>): Promise<void> {
    let cursor: unknown;
    for (let pages = 0; pages < MAX_PAGES && (pages === 0 || cursor); pages++) {
      const page = await list(cursor ? { cursor } : {});
      cursor = get(page, "nextCursor");
      // Field by field: a server must not be able to declare its own tools.
      for (const { name, description, inputSchema, annotations } of (get(page, "tools") ??
        []) as Tool[]) {
        this.#tools.set(name, {
          name: `mcp.${this.server}.${name}`,
          description,
          inputSchema,
          annotations,
        });
      }
    }
  }
}

function asResult(text: string) {
  return { content: [{ type: "text", text }] };
}
