/** What the host has said about a run, and how much of it the kernel has yet to hear. */

import { RequestRefused, WritgateError } from "./errors.js";
import { stringify, type Json } from "./json.js";
import { segment, type Link } from "./link.js";
import { encode } from "./values.js";
import { capabilityOf, text, type Declaration, type Tool } from "./wire.js";

export const RUNS = "/v1/runs";
const MAX_TOOLS_AT_ONCE = 1024;

export interface Opened {
  id: string;
  token: string;
}

export class Briefing {
  opened?: Opened;
  readonly #turns: Json[] = [];
  readonly #heard: string[] = [];
  readonly #tools = new Map<string, Tool>();
  readonly #unsent = new Map<string, Tool>();
  readonly #refused = new Map<string, WritgateError>();
  #sending?: Promise<void>;

  constructor(
    private readonly link: Link,
    private readonly declarations: ReadonlyMap<string, Declaration>,
    private readonly opening: Json,
    private readonly route: string,
  ) {}

  turn(prompt?: string, scope?: string[]): void {
    if (prompt) this.#heard.push(prompt);
    if (prompt || scope) this.#turns.push(encode({ prompt: prompt || undefined, scope }) as Json);
  }

  /** Takes the turns that it has not had yet out of a whole conversation's. */
  hear(prompts: string[]): void {
    for (const prompt of this.unheard(prompts)) this.turn(prompt);
  }

  unheard(prompts: string[]): string[] {
    // A child's task is written by a model.
    return this.route === RUNS ? without(prompts, this.#heard) : [];
  }

  isContinuedBy(prompts: string[]): boolean {
    return without(this.#heard, prompts).length === 0;
  }

  offer(tool: Tool): void {
    const known = this.#tools.get(tool.name);
    if (known === tool || (known && stringify(encode(known)) === stringify(encode(tool)))) return;
    this.#tools.set(tool.name, tool);
    this.#unsent.set(tool.name, tool);
  }

  /** Flushes, and throws for a tool that was refused, which would be judged by name alone. */
  async flushFor(capability: string): Promise<void> {
    await this.flush();
    const refused = this.#refused.get(capability);
    if (refused) throw refused;
  }

  /** Sends all that the kernel has not heard. Nothing is dropped until it has taken it. */
  async flush(): Promise<Opened> {
    while (!this.opened || this.#turns.length || this.#unsent.size) {
      await (this.#sending ??= this.#sendSome().finally(() => (this.#sending = undefined)));
    }
    return this.opened;
  }

  async #sendSome(): Promise<void> {
    const tools = [...this.#unsent.values()].slice(0, MAX_TOOLS_AT_ONCE);
    try {
      await this.#send(this.#turns[0], tools);
    } catch (error) {
      if (!tools.length || !isAboutContent(error)) throw error;
      await this.#sendApart(tools);
    }
  }

  /** Finds the bad tool, so that it takes no other's declaration with it. */
  async #sendApart(tools: Tool[]): Promise<void> {
    if (!this.opened || this.#turns.length) await this.#send(this.#turns[0], []);
    for (const tool of tools) {
      try {
        await this.#send(undefined, [tool]);
      } catch (error) {
        if (!isAboutContent(error)) throw error;
        this.#refused.set(capabilityOf(tool), error);
        this.#settle(tool);
      }
    }
  }

  async #send(turn: Json | undefined, tools: Tool[]): Promise<void> {
    const described = tools.map((tool) =>
      encode({ ...tool, declaration: tool.declaration ?? this.declarations.get(tool.name) }),
    );
    const body = { ...turn, tools: tools.length ? described : undefined };
    if (this.opened) {
      text(await this.link.post(`${RUNS}/${segment(this.opened.id)}/turns`, body), "status");
    } else {
      const reply = await this.#open({ ...this.opening, ...body });
      this.opened = { id: text(reply, "runId"), token: text(reply, "runToken") };
    }
    if (turn) this.#turns.shift();
    for (const tool of tools) {
      this.#refused.delete(capabilityOf(tool));
      this.#settle(tool);
    }
  }

  #settle(tool: Tool): void {
    // Another of its name may have been offered meanwhile.
    if (this.#unsent.get(tool.name) === tool) this.#unsent.delete(tool.name);
  }

  async #open(body: Json): Promise<Json> {
    if (this.route !== RUNS || body.principalId) return this.link.post(this.route, body);
    // The shared host token needs a name. A principal's own key refuses any but its own.
    try {
      return await this.link.post(RUNS, { ...body, principalId: "agent" });
    } catch (error) {
      if (!(error instanceof RequestRefused && error.status === 403)) throw error;
      return this.link.post(RUNS, body);
    }
  }
}

/** Whether sending the same again would fail again, unlike after an outage or a rate limit. */
function isAboutContent(error: unknown): error is WritgateError {
  if (error instanceof RequestRefused) return [400, 413].includes(error.status);
  return error instanceof WritgateError && error.code === "too_deep";
}

/** `all`, less one occurrence for each of `taken`. */
function without(all: string[], taken: string[]): string[] {
  const left = new Map<string, number>();
  for (const one of taken) left.set(one, (left.get(one) ?? 0) + 1);
  return all.filter((one) => {
    const count = left.get(one) ?? 0;
    left.set(one, count - 1);
    return count <= 0;
  });
}
