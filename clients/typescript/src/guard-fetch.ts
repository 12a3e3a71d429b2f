/** `fetch`, carried out by the kernel's HTTP driver. */

import { isUtf8 } from "node:buffer";
import { CallFailed, Denied, WritgateError } from "./errors.js";
import { get, isRecord, stringify } from "./json.js";
import type { Run } from "./run.js";
import { asText } from "./values.js";

// These describe the bytes on the driver's connection, not the body that we hand on.
const FRAMING = /^(content-(length|encoding)|transfer-encoding|connection|keep-alive)$/i;
// The types whose bodies the driver parses.
const PARSED = /^[^;]*[/+]json\s*(;|$)/i;
// No body, or one that the driver could not parse, such as an object on each line.
const UNPARSED = /^\s*($|\{|\[(?!REDACTED))/;
const OTHER_CHARSET = /charset=(?!["']?utf-?8)[^;]*/i;

export async function routedFetch(run: Run, request: Request): Promise<Response> {
  if (request.redirect !== "follow") {
    throw new Denied(
      `the kernel follows each redirect that it allows, so it cannot honour \`redirect: "${request.redirect}"\`; ` +
        "leave that out, or list the host in `directHosts`",
      "unmediated",
    );
  }
  const sent = request.body && Buffer.from(await request.arrayBuffer());
  if (sent && !isUtf8(sent)) {
    throw new WritgateError(
      "the kernel sends only text; list the host in `directHosts`",
      "binary_body",
    );
  }
  const args = {
    url: request.url,
    headers: Object.fromEntries([...request.headers].filter(([name]) => !FRAMING.test(name))),
    body: sent?.toString(),
  };
  const capability = `http.${request.method.toLowerCase()}`;
  const frame = await run.call(capability, args, { signal: request.signal, mode: "content" });
  const [status, body] = [Number(get(frame.content, "status")), get(frame.content, "body")];
  const given = get(frame.content, "headers");
  const headers = new Headers();
  for (const [name, value] of Object.entries(isRecord(given) ? given : {})) {
    if (!FRAMING.test(name)) headers.set(name, asText(value).replace(/[^ -~]/g, " "));
  }
  const type = headers.get("content-type") ?? "";
  // A caller of `fetch` has no way to learn that a body is not the server's.
  if (frame.mode !== "content" || frame.truncated || get(frame.content, "truncated")) {
    throw notWhole("is too long to pass the firewall whole");
  }
  const text = bodyText(body, type, status, Number(get(given, "content-length")));
  if (text.includes("\ufffd") && !/^text\/|json|xml/.test(type)) throw notWhole("is binary");
  // The driver has decoded the text, and we hand it on as UTF-8.
  if (OTHER_CHARSET.test(type)) {
    headers.set("content-type", type.replace(OTHER_CHARSET, "charset=utf-8"));
  }
  const isEmpty = request.method === "HEAD" || [204, 205, 304].includes(status);
  const response = new Response(isEmpty ? null : text, { status, headers });
  return Object.defineProperty(response, "url", { value: request.url });
}

/** Undoes the driver's parsing, after which the JSON `"a"` and the bare text `a` look the same. */
function bodyText(body: unknown, type: string, status: number, length: number): string {
  if (typeof body !== "string") return stringify(body ?? null);
  if (!PARSED.test(type)) return body;
  const quoted = stringify(body);
  if (!body.includes("[REDACTED") && !OTHER_CHARSET.test(type)) {
    if (length === Buffer.byteLength(body)) return body;
    if (body ? length >= Buffer.byteLength(quoted) : length === 2) return quoted;
  }
  // Of a failure, such as a gateway's, the status matters more than the quotes.
  if (status >= 400) return body;
  return UNPARSED.test(body) ? body : quoted;
}

function notWhole(why: string): CallFailed {
  return new CallFailed(
    `the request was sent, but its response ${why}; list the host in \`directHosts\``,
    "not_whole",
  );
}
