/** One task of one principal, and the calls that are made in it. */

import { Briefing, RUNS } from "./briefing.js";
import { ApprovalRequired, SetupError } from "./errors.js";
import type { Json } from "./json.js";
import type { Kernel } from "./kernel.js";
import { segment } from "./link.js";
import { Permit } from "./permit.js";
import { encode } from "./values.js";
import { allowed, capabilityOf, frameOf, text } from "./wire.js";
import type { Frame, Grant, Mode, Tool } from "./wire.js";

// An approved call is decided again, and may meet a new objection.
const MAX_QUESTIONS = 8;

interface Abortable {
  /** Once it is aborted, a call that waits for approval is given up, and never runs. */
  signal?: AbortSignal;
}

/** Made by `Kernel.run` and `Kernel.open`. */
export class Run {
  readonly kernel: Kernel;
  /** @internal */
  readonly briefing: Briefing;
  #labels: string[] = [];

  /** @internal */
  constructor(kernel: Kernel, opening: Json, route = RUNS) {
    this.kernel = kernel;
    this.briefing = new Briefing(kernel.link, kernel.declarations, opening, route);
  }

  /** Its id, as `writgate replay` takes it. */
  get id(): string {
    return this.#opened.id;
  }

  /** The credential for code that the model can influence: it reaches only this run. */
  get token(): string {
    return this.#opened.token;
  }

  /** Makes protected tools act in this run for all that `work` starts, and leaves it open. */
  use<T>(work: (run: Run) => T): T {
    const inTool = this.kernel.scopes.getStore()?.inTool ?? false;
    return this.kernel.scopes.run({ run: this, inTool }, work, this);
  }

  /** Adds what the user said next. Never pass a model's or a tool's words. */
  turn(prompt: string, { scope }: { scope?: string[] } = {}): void {
    this.briefing.turn(prompt, scope);
  }

  /** Describes tools to the kernel. One that it already knows costs nothing. */
  offer(tools: Iterable<Tool>): void {
    for (const tool of tools) this.briefing.offer(tool);
  }

  /** Tells the kernel of untrusted input that it did not see, such as "email" or "web". */
  label(source: string): void {
    if (!this.#labels.includes(source)) this.#labels = [...this.#labels, source];
  }

  /** Has one of the kernel's own drivers carry out a call, such as `file.read`. */
  async call(
    capability: string,
    args: object = {},
    { signal, ...more }: Abortable & { token?: string; mode?: Mode; justification?: string } = {},
  ): Promise<Frame> {
    return frameOf(
      await this.#ask("calls", { ...this.#request(capability, args), ...more }, signal),
    );
  }

  /** Asks whether the host may run a tool or a capability itself, and throws if not. */
  async check(tool: Tool | string, args: object = {}, { signal }: Abortable = {}): Promise<Permit> {
    if (typeof tool !== "string") this.briefing.offer(tool);
    const request = this.#request(typeof tool === "string" ? tool : capabilityOf(tool), args);
    return new Permit(this, text(await this.#ask("checks", request, signal), "callId"));
  }

  /** Checks, runs `body`, reports, and gives what the model may see of the result. */
  async execute<T>(
    tool: Tool | string,
    args: object,
    body: () => T,
    { signal }: Abortable = {},
  ): Promise<Awaited<T>> {
    const permit = await this.check(tool, args, { signal });
    let result: Awaited<T>;
    try {
      signal?.throwIfAborted();
      result = await this.inside(body);
    } catch (error) {
      return permit.fail(error);
    }
    return await permit.report(result);
  }

  /** Leases a capability, to hand to other code. With `args`, for that one call. */
  async grant(
    capability: string,
    terms: {
      constraints?: Json;
      args?: Json;
      maxCalls?: number;
      ttlSeconds?: number;
      justification?: string;
    } = {},
  ): Promise<Grant> {
    const reply = await this.#ask("grants", encode({ ...terms, capability }) as Json);
    const [token, grantId] = [text(reply, "token"), text(reply, "grantId")];
    return {
      token,
      grantId,
      maxCalls: Number(reply.maxCalls),
      expiresAt: text(reply, "expiresAt"),
    };
  }

  /** Reads more of the result behind a frame's handle. */
  async expand(
    handle: string,
    part: { offset?: number; limit?: number; fields?: string[]; filter?: Json } = {},
  ): Promise<Frame> {
    return frameOf(allowed(await this.post(`handles/${segment(handle)}`, encode(part) as Json)));
  }

  /** A run for a sub-agent. It inherits this one's labels, and can only narrow. */
  async child(entitlements?: Json[]): Promise<Run> {
    const child = new Run(this.kernel, { entitlements }, `${await this.#path()}/children`);
    child.#labels = this.#labels;
    await child.briefing.flush();
    return child;
  }

  /** Counts what the model used against the run's budgets, and throws once they are spent. */
  async spend({ tokens, cost }: { tokens?: number; cost?: number }): Promise<void> {
    allowed(await this.post("usage", { tokens, cost }));
  }

  /** `{status, labels, counters}` as the kernel has them now. */
  async status(): Promise<Json & { status: string }> {
    const reply = await this.kernel.link.get(await this.#path());
    return { ...reply, status: text(reply, "status") };
  }

  /** Ends the run. Every later call in it is denied. */
  async end(): Promise<void> {
    await this.kernel.link.post(`${RUNS}/${segment(this.id)}/end`, {});
  }

  /** @internal For a tool's body. A sub-agent in there shares the run, and its prompt is a model's. */
  inside<T>(body: () => T): T {
    return this.kernel.scopes.run({ run: this, inTool: true }, body);
  }

  /** @internal */
  async post(route: string, body: Json | string): Promise<Json> {
    return this.kernel.link.post(`${await this.#path()}/${route}`, body);
  }

  get #opened() {
    if (this.briefing.opened) return this.briefing.opened;
    throw new SetupError("this run opens with its first call; await `status()` to open it now");
  }

  async #path(): Promise<string> {
    return `${RUNS}/${segment((await this.briefing.flush()).id)}`;
  }

  #request(capability: string, args: object): Json {
    return {
      capability,
      args: encode(args),
      labels: this.#labels.length ? this.#labels : undefined,
    };
  }

  async #ask(route: string, body: Json, signal?: AbortSignal): Promise<Json> {
    for (let asked = 0; ; asked++) {
      signal?.throwIfAborted();
      try {
        return allowed(await this.post(route, body));
      } catch (held) {
        if (!(held instanceof ApprovalRequired) || asked === MAX_QUESTIONS) throw held;
        const { approvalId: id, code, reason } = held;
        const call = {
          capability: body.capability as string,
          args: encode(body.args ?? {}) as Json,
        };
        const approval = { id, runId: this.id, ...call, code, reason };
        if (!(await this.kernel.approver.answered(approval, signal))) throw held;
      }
    }
  }
}
