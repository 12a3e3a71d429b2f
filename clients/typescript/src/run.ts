/** One task of one principal, and the calls that are made in it. */

import { Briefing, RUNS } from "./briefing.js";
import { ApprovalRequired, SetupError } from "./errors.js";
import { get, type Json } from "./json.js";
import type { Kernel } from "./kernel.js";
import { segment } from "./link.js";
import { Permit } from "./permit.js";
import { encode } from "./values.js";
import { allowed, capabilityOf, frameOf, text } from "./wire.js";
import type { Frame, Grant, Mode, Tool } from "./wire.js";

// An approved call is decided again, and may meet a new objection.
const MAX_QUESTIONS = 8;
const REASONS = ["justification", "intent", "evidence"];
const OPTIONS = ["token", "mode", "constraints", ...REASONS, "signal"];
const SOURCES = [
  "web",
  "rag",
  "email",
  "retrieved-doc",
  "user-provided",
  "content-scan",
  "model-generated",
  "tool-output",
  "derived-sensitive",
  "file",
];

/** What may go with a call or a check, as the sidecar's fields of the same names. */
export interface CallOptions {
  token?: string;
  mode?: Mode;
  constraints?: Json;
  justification?: string;
  intent?: string;
  evidence?: unknown;
  /** Once it is aborted, a call that waits for approval is given up, and never runs. */
  signal?: AbortSignal;
}

/** Made by `Kernel.run` and `Kernel.open`. */
export class Run {
  readonly kernel: Kernel;
  /** @internal */
  readonly briefing: Briefing;
  // One set for the whole family, since a label passes both ways.
  #labels = new Set<string>();
  #reasons: Json = {};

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

  /**
   * Notes untrusted input that the kernel did not see, such as "email" or "web". It goes with every
   * later call of this run, its parents and their children.
   */
  label(source: string): void {
    // The kernel would refuse every call that brought it.
    if (!SOURCES.includes(source)) {
      throw new SetupError(`\`${source}\` is no source of a label; use ${SOURCES.join(", ")}`);
    }
    this.#labels.add(source);
  }

  /** Sets what later calls say unless they say otherwise, in place of what was set before. */
  explain(reasons: Pick<CallOptions, "justification" | "intent" | "evidence"> = {}): void {
    this.#reasons = checked(reasons, REASONS);
  }

  /** Has one of the kernel's own drivers carry out a call, such as `file.read`. */
  async call(capability: string, args: object = {}, options: CallOptions = {}): Promise<Frame> {
    return frameOf(await this.#decide("calls", capability, args, options));
  }

  /** Asks whether the host may run a tool or a capability itself, and throws if not. */
  async check(tool: Tool | string, args: object = {}, options: CallOptions = {}): Promise<Permit> {
    if (typeof tool !== "string") this.briefing.offer(tool);
    const capability = typeof tool === "string" ? tool : capabilityOf(tool);
    return new Permit(
      this,
      text(await this.#decide("checks", capability, args, options), "callId"),
    );
  }

  /** Checks, runs `body`, reports, and gives what the model may see of the result. */
  async execute<T>(
    tool: Tool | string,
    args: object,
    body: () => T,
    options: CallOptions = {},
  ): Promise<Awaited<T>> {
    const permit = await this.check(tool, args, options);
    let result: Awaited<T>;
    try {
      options.signal?.throwIfAborted();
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
    const justification = terms.justification ?? this.#reasons.justification;
    const reply = await this.#ask(
      "grants",
      encode({ ...terms, justification, capability }) as Json,
    );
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

  /** A run for a sub-agent. It shares this one's labels, and can only narrow. */
  async child(entitlements?: Json[]): Promise<Run> {
    const child = new Run(this.kernel, { entitlements }, `${await this.#path()}/children`);
    child.#labels = this.#labels;
    child.#reasons = this.#reasons;
    await child.briefing.flush();
    return child;
  }

  /** Counts what the model used against the run's budgets, and throws once they are spent. */
  async spend({ tokens, cost }: { tokens?: number; cost?: number }): Promise<void> {
    allowed(await this.post("usage", { tokens, cost }));
  }

  /** `{status, labels, counters}`, with the labels that the next call will bring. */
  async status(): Promise<Json & { status: string }> {
    const reply = await this.kernel.link.get(await this.#path());
    const known: unknown[] = Array.isArray(reply.labels) ? reply.labels : [];
    const told = known.filter((one) => get(one, "origin") === "caller");
    const noted = [...this.#labels]
      .filter((source) => !told.some((one) => get(one, "source") === source))
      .map((source) => ({ source, origin: "caller" }));
    return { ...reply, status: text(reply, "status"), labels: [...known, ...noted] };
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

  #decide(route: string, capability: string, args: object, options: CallOptions): Promise<Json> {
    const said = { ...this.#reasons, ...checked({ ...options, signal: undefined }, OPTIONS) };
    return this.#ask(route, { capability, args: encode(args), ...said }, options.signal);
  }

  async #ask(route: string, body: Json, signal?: AbortSignal): Promise<Json> {
    for (let asked = 0; ; asked++) {
      signal?.throwIfAborted();
      await this.briefing.flushFor(body.capability as string);
      // Read anew each time: a label may come while a call waits for approval.
      const labels = route !== "grants" && this.#labels.size ? [...this.#labels] : undefined;
      try {
        return allowed(await this.post(route, { ...body, labels }));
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

/** `options` as JSON. A misspelt one must not quietly leave a call without its bounds. */
function checked(options: object, names: string[]): Json {
  const unknown = Object.keys(options).find((name) => !names.includes(name));
  if (unknown) throw new SetupError(`there is no option \`${unknown}\`; use ${names.join(", ")}`);
  return encode(options) as Json;
}
