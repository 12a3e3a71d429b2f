/** The sidecar's JSON as types. An answer that is not exactly as expected is never an allow. */

import {
  ApprovalRequired,
  CallFailed,
  Denied,
  KernelUnavailable,
  WritgateError,
} from "./errors.js";
import { isRecord, type Json } from "./json.js";

export type Mode = "content" | "summary" | "table" | "handle_only" | "raw";

/** What a tool does, as under a policy's `tools`. */
export interface Declaration {
  effect: string;
  resource?: string;
  args?: Record<string, string>;
  result?: Record<string, string>;
  secret?: boolean;
  source?: string;
}

/** A function that the host offers a model. */
export interface Tool {
  name: string;
  description?: string;
  inputSchema?: unknown;
  annotations?: unknown;
  declaration?: Declaration;
}

/** A result once it has been redacted and bounded. */
export interface Frame {
  mode: Mode;
  content?: unknown;
  facts?: string[];
  table?: Json[];
  handle?: string;
  page?: { unit: string; offset: number; count: number; total: number; next?: number };
  truncated: boolean;
  warnings: string[];
  labels: unknown[];
}

/** A lease on one capability. Pass `token` to `Run.call`. */
export interface Grant {
  token: string;
  grantId: string;
  maxCalls: number;
  expiresAt: string;
}

/** A tool's name in policies and records. */
export function capabilityOf({ name }: Tool): string {
  return name.startsWith("mcp.") ? name : `tool.${name}`;
}

/** A field that must be a string. */
export function text(reply: Json, name: string): string {
  const value = reply[name];
  if (typeof value !== "string" || !value) throw nonsense(name);
  return value;
}

export function optionalText(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

/** `reply` if it is an allow. Anything else throws. */
export function allowed(reply: Json): Json {
  if (reply.verdict === "allow") {
    text(reply, "callId");
    return reply;
  }
  if (reply.verdict !== "deny" && reply.verdict !== "ask") throw nonsense("verdict");
  const [reason, code] = [text(reply, "reason"), text(reply, "code")];
  const [call, rule] = [optionalText(reply.callId), optionalText(reply.rule)];
  if (reply.verdict === "deny") throw new Denied(reason, code, call, rule);
  throw new ApprovalRequired(reason, code, call, rule, text(reply, "approvalId"));
}

/** The frame of an allowed call. Its failure throws `CallFailed`. */
export function frameOf(reply: Json): Frame {
  if (reply.error != null) {
    throw new CallFailed(text(reply, "error"), optionalText(reply.errorCode) ?? "failed");
  }
  const { frame } = reply;
  if (!isRecord(frame) || (text(frame, "mode") === "content" && !("content" in frame))) {
    throw nonsense("frame");
  }
  return frame as unknown as Frame;
}

/** What to show the model: the content, or what the frame's mode has in its place. */
export function shown({ mode, content, facts, table, handle, page }: Frame): unknown {
  return mode === "content" || mode === "raw" ? content : { facts, table, handle, page };
}

/** A model's arguments as an object. JSON text is read as the frameworks read it. */
export function argumentsOf(given: unknown): Json {
  let value: unknown = given ?? {};
  try {
    if (typeof given === "string") value = JSON.parse(given.trim() || "{}");
  } catch {
    throw new WritgateError("the arguments are not JSON", "invalid_arguments");
  }
  return isRecord(value) ? value : { input: value };
}

function nonsense(missing: string): KernelUnavailable {
  return new KernelUnavailable(`Writgate's answer makes no sense: it has no valid \`${missing}\``);
}
