/** JSON over kept-alive connections. No request is ever sent twice by this layer. */

import http from "node:http";
import https from "node:https";
import { Denied, KernelUnavailable, RequestRefused, SetupError } from "./errors.js";
import { isRecord, parse, stringify, type Json } from "./json.js";
import { optionalText } from "./wire.js";

export const MAX_BODY = 8 << 20;
export const MAX_VALUES = 1_000_000;
const MAX_REPLY = 256 << 20;
const DECISION_MS = 30_000;
// A driver's own limits come first: a command or a download may take minutes.
const DRIVER_MS = 3_600_000;
// Well below the sidecar's own limit, so that it never closes a connection as a request leaves.
const IDLE_MS = 15_000;

export const segment = encodeURIComponent;

/** Where a sidecar is, and the credentials for it. */
export interface Endpoint {
  url: URL;
  token: string;
  operatorToken?: string;
}

/** An endpoint from what the user gave. An error never quotes a token. */
export function endpoint(given: string, token: string, operatorToken?: string): Endpoint {
  const whole = given.includes("://") ? given : `http://${given}`;
  const url = URL.canParse(whole) ? new URL(whole) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.username || url.password) {
    throw new SetupError("the sidecar's URL looks like http://127.0.0.1:8787, with no password");
  }
  const checked = (one: string) => {
    if (/^[ -~]+$/.test(one.trim())) return one.trim();
    throw new SetupError("a token is one line of printable ASCII");
  };
  return { url, token: checked(token), operatorToken: operatorToken && checked(operatorToken) };
}

/** The host's side of one sidecar. */
export class Link {
  #agent?: http.Agent;
  #closed = false;

  constructor(
    readonly endpoint: Promise<Endpoint>,
    private timeoutMs?: number,
    private readonly tls?: https.AgentOptions,
  ) {}

  get(path: string, extraMs = 0): Promise<Json> {
    return this.#request(path, undefined, (this.timeoutMs ?? DECISION_MS) + extraMs);
  }

  post(path: string, body: Json | string, as?: "operator"): Promise<Json> {
    const limit = this.timeoutMs ?? (path.endsWith("/calls") ? DRIVER_MS : DECISION_MS);
    return this.#request(path, typeof body === "string" ? body : stringify(body), limit, as);
  }

  /** Shortens the wait for an answer, so that a stuck sidecar cannot hold up an exit. */
  hurry(ms: number): void {
    this.timeoutMs = Math.min(ms, this.timeoutMs ?? ms);
  }

  /** Refuses all further requests: a private sidecar's port may soon be somebody else's. */
  close(): void {
    this.#closed = true;
    this.#agent?.destroy();
  }

  async #request(path: string, body: string | undefined, ms: number, as?: string): Promise<Json> {
    const { url, token, operatorToken } = await this.endpoint;
    if (this.#closed) throw new KernelUnavailable("this Writgate kernel has been closed");
    const scheme = url.protocol === "https:" ? https : http;
    this.#agent ??= new scheme.Agent({ ...this.tls, keepAlive: true, timeout: IDLE_MS });
    const options = {
      agent: this.#agent,
      method: body === undefined ? "GET" : "POST",
      path: url.pathname.replace(/\/$/, "") + path,
      headers: {
        authorization: `Bearer ${as ? (operatorToken ?? token) : token}`,
        "content-type": "application/json",
      },
    };
    let timer: NodeJS.Timeout | undefined;
    const [response, data] = await new Promise<[http.IncomingMessage, string]>(
      (resolve, reject) => {
        const fail = (error: Error) => {
          const why = error.message || error.name;
          reject(new KernelUnavailable(`no answer from Writgate at ${url.origin}: ${why}`));
          request.destroy();
        };
        const request = scheme.request(url, options, (incoming) => {
          const chunks: Buffer[] = [];
          let size = 0;
          incoming.on("data", (chunk: Buffer) => {
            chunks.push(chunk);
            if ((size += chunk.length) > MAX_REPLY) fail(new Error("its reply has no end"));
          });
          incoming.on("end", () => resolve([incoming, Buffer.concat(chunks).toString()]));
          incoming.on("error", fail);
        });
        timer = setTimeout(() => fail(new Error("timed out")), Math.min(ms, 2 ** 31 - 1));
        request.on("error", fail).end(body);
      },
    ).finally(() => clearTimeout(timer));
    return read(url, response, data);
  }
}

function read(url: URL, { statusCode: status = 0, headers }: http.IncomingMessage, data: string) {
  let reply: unknown;
  try {
    reply = parse(data);
  } catch {
    reply = undefined;
  }
  if (isRecord(reply) && status >= 200 && status < 300) return reply;
  if (!isRecord(reply) || typeof reply.error !== "string") {
    throw new KernelUnavailable(`${url.origin} does not answer as Writgate does (HTTP ${status})`);
  }
  const code = optionalText(reply.code) ?? "refused";
  if (status === 409) throw new Denied(reply.error, code, optionalText(reply.callId));
  if (status < 400 || status >= 500) {
    throw new KernelUnavailable(`Writgate is unavailable: ${reply.error}`, code);
  }
  const reason = `Writgate refused the request (HTTP ${status}): ${reply.error}`;
  throw new RequestRefused(reason, code, status, Number(headers["retry-after"]) || undefined);
}
