/** An OpenClaw plugin. It imports nothing from OpenClaw. */

import { homedir } from "node:os";
import path from "node:path";
import { Transcript, UNSEEN } from "./conversations.js";
import { ApprovalRequired, messageOf, WritgateError } from "./errors.js";
import { get, isRecord, type Json } from "./json.js";
import { createKernel, type Kernel, type KernelOptions } from "./kernel.js";
import type { Permit } from "./permit.js";
import type { Run } from "./run.js";
import { asText } from "./values.js";
import { optionalText, type Tool } from "./wire.js";

/** The part of OpenClaw's plugin API that is used. */
export interface PluginApi {
  config?: unknown;
  pluginConfig?: unknown;
  on(hook: string, handler: (event: Json, context?: Json) => unknown, options?: Json): void;
}

// OpenClaw gives a hook 15 seconds, and our own refusal says more than its timeout.
const TIMEOUT_MS = 10_000;
const PATCHED = /^\s*\*\*\* (Add File|Update File|Delete File|Move to): *(.+?)\s*$/gm;

/** The plugin, with a kernel of your own or else one from its configuration. */
export function createPlugin(options: { kernel?: Kernel } = {}) {
  return {
    id: "writgate",
    name: "Writgate",
    description: "Has the Writgate kernel decide and record every tool call",
    register(api: PluginApi): void {
      // Started at first use: OpenClaw would carry on unguarded after a plugin that fails to load.
      let kernel = options.kernel;
      const hooks = new Hooks(() => (kernel ??= createKernel(settings(api))));
      api.on("before_prompt_build", (event, context) => hooks.hear(event, context));
      // Last, so that no other plugin edits a checked call.
      api.on("before_tool_call", (event, context) => hooks.before(event, context), {
        priority: -1000,
      });
      api.on("after_tool_call", (event, context) => hooks.after(event, context));
    },
  };
}

export default createPlugin();

function settings(api: PluginApi): KernelOptions {
  const setting = (name: string) => optionalText(get(api.pluginConfig, name));
  const shared = { token: setting("token"), principal: "openclaw", timeoutMs: TIMEOUT_MS };
  const url = setting("url") ?? process.env.WRITGATE_SIDECAR_URL;
  if (url) return { ...shared, url };
  const workspace = optionalText(get(api.config, "agents", "defaults", "workspace"));
  const root = (setting("root") ?? workspace ?? "~/.openclaw/workspace").replace(
    /^~(?=\/|$)/,
    homedir,
  );
  return {
    ...shared,
    policy: setting("policy") ?? "workspace-assistant",
    root: path.resolve(root),
  };
}

class Hooks {
  /** Calls that are allowed and whose results have not come, by run. */
  readonly #open = new WeakMap<Run, Map<string, Permit[]>>();
  /** The runs whose prompts we are shown, each with its latest request's id. */
  readonly #heard = new WeakMap<Run, unknown>();
  readonly #sessions = new Map<string, string>();
  readonly #reporting = new WeakMap<Run, Promise<unknown>>();

  constructor(private readonly kernel: () => Kernel) {}

  hear(event: Json, context?: Json): void {
    const run = this.#run(context);
    const history = Array.isArray(event.messages) ? event.messages : [];
    const hasPast = history.some((message) => get(message, "role") === "toolResult");
    // A sub-agent's task or report is a model's words, and a session can be older than we are.
    const isRelayed =
      get(context, "inputProvenance", "kind") === "inter_session" ||
      /(^|:)subagent:/.test(optionalText(context?.sessionKey) ?? "");
    if (isRelayed || (hasPast && !this.#heard.has(run))) run.label(UNSEEN);
    // A request that is retried has the same id, and must not raise an amount's ceiling twice.
    const id = event.currentUserMessageId;
    const isRetry = id !== undefined && this.#heard.get(run) === id;
    this.#heard.set(run, id);
    // `prompt` may have history pasted into it.
    const words = optionalText(event.currentUserMessage ?? event.prompt);
    if (words && !isRelayed && !isRetry) run.turn(words);
  }

  async before(event: Json, context?: Json): Promise<Json | undefined> {
    const permits: Permit[] = [];
    try {
      const run = this.#run(context);
      // Without leave to read the conversation, we cannot tell what the model has seen.
      if (!this.#heard.has(run)) run.label(UNSEEN);
      // OpenClaw does not wait for the hook after a call, but the next decision must.
      await this.#reporting.get(run);
      for (const [tool, args] of requests(event)) permits.push(await run.check(tool, args));
      const open = this.#open.get(run) ?? new Map<string, Permit[]>();
      this.#open.set(run, open.set(callKey(event, context), permits));
      return undefined;
    } catch (error) {
      await Promise.allSettled(permits.map((permit) => permit.fail("it was not run")));
      const fix =
        error instanceof ApprovalRequired && `writgate approvals approve ${error.approvalId}`;
      return { block: true, blockReason: messageOf(error) + (fix ? ` (\`${fix}\`)` : "") };
    }
  }

  async after(event: Json, context?: Json): Promise<void> {
    const [run, key] = [this.#run(context), callKey(event, context)];
    const permits = this.#open.get(run)?.get(key) ?? [];
    this.#open.get(run)?.delete(key);
    const outcome = get(event.result, "content") ?? event.result ?? event.error;
    // The model sees the result whatever we do, so one that the kernel missed counts as untrusted.
    const reports = permits.map((permit) => permit.report(outcome).catch(() => run.label(UNSEEN)));
    const all = Promise.all([this.#reporting.get(run), ...reports]).then(() => undefined);
    this.#reporting.set(run, all);
    await all;
  }

  #run(context?: Json): Run {
    // Not every hook is told the session's id, which is what changes when a chat starts anew.
    const [key, id] = [optionalText(context?.sessionKey) ?? "", optionalText(context?.sessionId)];
    if (id) this.#sessions.set(key, id);
    const session = asText([key, this.#sessions.get(key)]);
    return this.kernel().conversations.enter(`openclaw ${session}`, new Transcript());
  }
}

function callKey(event: Json, context?: Json): string {
  return (
    optionalText(event.toolCallId ?? context?.toolCallId) ?? asText([event.toolName, event.params])
  );
}

/** OpenClaw's own tools as the built-in capabilities that they amount to. */
function requests({ toolName, toolKind, params }: Json): [Tool | string, Json][] {
  const args = isRecord(params) ? params : {};
  // It shares the name `exec`, and takes JavaScript.
  if (toolKind === "code_mode_exec") return [[{ name: toolKind }, args]];
  const files = [...new Set([args.path, args.file_path, args.filePath, args.file].filter(Boolean))];
  const each = (capability: string, more: Json = {}): [string, Json][] =>
    (files.length ? files : [undefined]).map((file) => [
      capability,
      { path: plain(file), ...more },
    ]);
  switch (toolName) {
    case "exec":
    case "bash":
      return [["shell.exec", { command: withEnvironment(args), cwd: args.workdir }]];
    case "read":
      return each("file.read");
    case "write":
      return each("file.write", { content: args.content });
    case "edit":
      return each("file.write", { content: asText(args.newText ?? args.edits ?? "") });
    case "web_fetch":
      return [["http.get", { url: args.url }]];
    case "apply_patch":
      return patched(asText(args.input ?? ""));
    default:
      return [[{ name: asText(toolName) }, args]];
  }
}

/** OpenClaw drops an `@` before a path. */
function plain(file: unknown): unknown {
  return typeof file === "string" ? file.replace(/^@/, "") : file;
}

/** Variables such as `LD_PRELOAD` change what a command does, so the kernel must see them. */
function withEnvironment({ command, env }: Json): unknown {
  const quoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;
  const words = Object.entries(isRecord(env) ? env : {}).map(([k, v]) =>
    quoted(`${k}=${asText(v)}`),
  );
  return words.length && typeof command === "string"
    ? `export ${words.join(" ")}; ${command}`
    : command;
}

function patched(patch: string): [string, Json][] {
  const touched = [...patch.matchAll(PATCHED)];
  if (!touched.length) throw new WritgateError("the patch names no file", "invalid_arguments");
  return touched.map(([, verb, file]) =>
    verb === "Delete File"
      ? ["file.delete", { path: plain(file) }]
      : ["file.write", { path: plain(file), content: patch }],
  );
}
