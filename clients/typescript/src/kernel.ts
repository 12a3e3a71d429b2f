/** The way to a kernel: a sidecar that was given, or a private one. */

import { AsyncLocalStorage } from "node:async_hooks";
import { Approver, type Answer, type Approval } from "./approvals.js";
import { Conversations } from "./conversations.js";
import { SetupError } from "./errors.js";
import { endpoint, Link } from "./link.js";
import { Run } from "./run.js";
import { findBinary, PrivateSidecar } from "./sidecar.js";
import { text, type Declaration, type Tool } from "./wire.js";

const CLOSING_MS = 2000;
const created: Kernel[] = [];

// After any other ending, a private sidecar sees its input close and stops by itself.
process.once("beforeExit", () => created.forEach((kernel) => void kernel.close()));

export interface KernelOptions {
  /** A private sidecar's preset. */
  preset?: string;
  /** Or its policy file. */
  policy?: string;
  /** Its workspace; the working directory by default. */
  root?: string;
  /** Its ledger. */
  db?: string;
  /** The databases that calls may reach, by name. */
  databases?: Record<string, string>;
  /** A running sidecar, in place of a private one; also `WRITGATE_SIDECAR_URL`. */
  url?: string;
  /** Its host token; also `WRITGATE_AUTH_TOKEN`. */
  token?: string;
  /** Its operator token, for `onApproval`; also `WRITGATE_OPERATOR_TOKEN`. */
  operatorToken?: string;
  /** PEM text, for an `https` URL. */
  tls?: { ca?: string; cert?: string; key?: string };
  principal?: string;
  /** What tools do, by name, for those that do not say so themselves. */
  declarations?: Record<string, Declaration>;
  /** Answers a held call. */
  onApproval?: (approval: Approval) => Answer | undefined | Promise<Answer | undefined>;
  /** Without `onApproval`, how long a held call waits for an operator. */
  approvalTimeoutMs?: number;
  /** How long to wait for any answer of the kernel's. */
  timeoutMs?: number;
}

export interface RunOptions {
  /** The user's own words. */
  prompt?: string;
  scope?: string[];
  tools?: Tool[];
  principal?: string;
}

const OPTIONS =
  "preset policy root db databases url token operatorToken tls principal declarations " +
  "onApproval approvalTimeoutMs timeoutMs";

/** Connects to a given sidecar, or else starts a private one that stops when this process does. */
export function createKernel(options: KernelOptions | string = {}): Kernel {
  return new Kernel(typeof options === "string" ? { preset: options } : options);
}

/** `kernel`, else the latest that is open, else a new one with the default policy. */
export function kernelOrDefault(kernel?: Kernel): Kernel {
  // After all are closed, calls fail: a new kernel could have a looser policy.
  return kernel ?? created.findLast((one) => one.isOpen) ?? created.at(-1) ?? createKernel();
}

/** Made by `createKernel`. It is ready to use at once: the first call waits for the sidecar. */
export class Kernel {
  /** @internal */
  readonly link: Link;
  /** @internal */
  readonly sidecar?: PrivateSidecar;
  /** @internal */
  readonly approver: Approver;
  /** @internal */
  readonly declarations: Map<string, Declaration>;
  /** @internal */
  readonly scopes = new AsyncLocalStorage<{ run: Run; inTool: boolean }>();
  /** @internal */
  readonly conversations = new Conversations(this);
  readonly #principal?: string;
  readonly #default: Run;
  #closing?: Promise<void>;

  /** @internal */
  constructor(options: KernelOptions) {
    const flags = flagsOf(options);
    const url = options.url ?? (process.env.WRITGATE_SIDECAR_URL || undefined);
    if (url !== undefined && flags.length) {
      process.emitWarning("a given Writgate sidecar keeps its own policy, root and ledger");
    }
    const source =
      url === undefined ? new PrivateSidecar(findBinary(), flags) : given(url, options);
    if (source instanceof PrivateSidecar) this.sidecar = source;
    // Each call reports a failed start, so nobody has to be waiting for it now.
    source.endpoint.catch(() => undefined);
    this.link = new Link(source.endpoint, options.timeoutMs, options.tls);
    this.approver = new Approver(this.link, options.onApproval, options.approvalTimeoutMs ?? 0);
    this.declarations = new Map(Object.entries(options.declarations ?? {}));
    this.#principal = options.principal;
    this.#default = this.newRun();
    created.splice(0, Infinity, ...created.filter((one) => one.isOpen), this);
  }

  /** The run of the enclosing `run` or tool, else one that lasts as long as the kernel. */
  get currentRun(): Run {
    return this.scopes.getStore()?.run ?? this.#default;
  }

  /** @internal */
  get isOpen(): boolean {
    return !this.#closing;
  }

  /** Waits until the sidecar answers, and throws if it cannot: for a bad policy, say. */
  async ready(): Promise<this> {
    text(await this.link.get("/health"), "status");
    return this;
  }

  /** Opens a run, for one task. */
  async open(task: RunOptions | string = {}): Promise<Run> {
    const run = this.newRun(typeof task === "string" ? { prompt: task } : task);
    await run.briefing.flush();
    return run;
  }

  /** Opens a run, has protected tools act in it while `work` lasts, and ends it. */
  async run<T>(task: RunOptions | string, work: (run: Run) => T): Promise<Awaited<T>> {
    const run = await this.open(task);
    try {
      return await run.use(work);
    } finally {
      await run.end().catch(() => undefined);
    }
  }

  /** Ends the runs that it opened by itself, and stops a private sidecar. */
  close(): Promise<void> {
    return (this.#closing ??= this.#close());
  }

  /** @internal A run that the kernel hears of just before its first call. */
  newRun({ prompt, scope, tools = [], principal }: RunOptions = {}): Run {
    const run = new Run(this, { principalId: principal ?? this.#principal });
    run.briefing.turn(prompt, scope);
    run.offer(tools);
    return run;
  }

  async #close(): Promise<void> {
    this.link.hurry(CLOSING_MS);
    const deadline = performance.now() + CLOSING_MS;
    for (const run of [this.#default, ...this.conversations.runs()]) {
      if (performance.now() < deadline) await run.end().catch(() => undefined);
    }
    this.link.close();
    await this.sidecar?.stop();
  }
}

function flagsOf(options: KernelOptions): string[] {
  // A misspelt `preset` must not quietly leave the default in force.
  const unknown = Object.keys(options).find((name) => !OPTIONS.split(" ").includes(name));
  if (unknown)
    throw new SetupError(`createKernel has no option \`${unknown}\`; it has: ${OPTIONS}`);
  const { preset, policy = preset, root, db, databases = {} } = options;
  if (preset !== undefined && policy !== preset) {
    throw new SetupError("give `preset` or `policy`, not both; a policy file can extend a preset");
  }
  const settings = Object.entries({ policy, root, db }).filter(([, value]) => value !== undefined);
  return [
    ...settings.map(([name, value]) => `--${name}=${value}`),
    ...Object.entries(databases).map(([name, place]) => `--database=${name}=${place}`),
  ];
}

function given(url: string, options: KernelOptions) {
  const token = options.token ?? process.env.WRITGATE_AUTH_TOKEN;
  if (!token) {
    throw new SetupError(
      "give the sidecar's host token as `token` or in WRITGATE_AUTH_TOKEN; the sidecar says " +
        "where it is when it starts",
    );
  }
  const operatorToken = options.operatorToken ?? process.env.WRITGATE_OPERATOR_TOKEN;
  if (options.onApproval && !operatorToken) {
    throw new SetupError("`onApproval` needs `operatorToken` or WRITGATE_OPERATOR_TOKEN");
  }
  return { endpoint: Promise.resolve(endpoint(url, token, operatorToken)) };
}
