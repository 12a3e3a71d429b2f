/** `fetch`, carried out by the kernel's HTTP driver. */

import { isUtf8 } from "node:buffer";
import { CallFailed, WritgateError } from "./errors.js";
import { get, isRecord, stringify } from "./json.js";
import type { Run } from "./run.js";
import { asText } from "./values.js";

// These describe the bytes on the driver's connection, not the body that we hand on.
const FRAMING = /^(content-(length|encoding)|transfer-encoding|connection|keep-alive)$/i;

export async function routedFetch(run: Run, request: Request): Promise<Response> {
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
  const text =
    typeof body === "string" && !(/json/.test(type) && wasParsed(body)) ? body : stringify(body);
  // A caller of `fetch` has no way to learn that a body is not the server's.
  const isSpoilt = text?.includes("\ufffd") && !/^text\/|json|xml/.test(type);
  if (frame.mode !== "content" || frame.truncated || get(frame.content, "truncated") || isSpoilt) {
    throw new CallFailed(
      "the response is binary or too long to pass the firewall whole",
      "not_whole",
    );
  }
  const isEmpty = request.method === "HEAD" || [204, 205, 304].includes(status);
  const response = new Response(isEmpty ? null : text, { status, headers });
  return Object.defineProperty(response, "url", { value: request.url });
}

/** Whether a JSON response was one bare string, and not text that the driver could not parse. */
function wasParsed(body: string): boolean {
  return !/^\s*($|[[{])/.test(body);
}
