/** The second half of a call that the host carries out: its result goes through the kernel. */

import { setTimeout as sleep } from "node:timers/promises";
import { CallFailed, RequestRefused } from "./errors.js";
import { stringify, type Json } from "./json.js";
import { MAX_BODY, MAX_VALUES, segment } from "./link.js";
import type { Run } from "./run.js";
import { asText, clip, count, encode, restore } from "./values.js";
import { readBodies, type Bodies } from "./views.js";
import { allowed, frameOf, shown, text } from "./wire.js";

const MAX_RETRIES = 5;
// Near the firewall's default budget, a body that was read could be cut.
const MAX_SIZE_WITH_BODIES = 180_000;

/** An allowed check. Run the tool, then call `report` or `fail`, once. */
export class Permit {
  /** @internal */
  constructor(run: Run, callId: string) {
    this.run = run;
    this.callId = callId;
  }

  readonly run: Run;
  readonly callId: string;

  /** Gives `result` itself, or a copy of it with the kernel's masks and cuts. */
  async report<T>(result: T): Promise<T> {
    let sent: unknown, bodies: Bodies | undefined;
    try {
      bodies = await this.run.inside(() => readBodies(result));
      sent = encode(result, bodies);
      if (bodies.size && stringify(sent).length > MAX_SIZE_WITH_BODIES) {
        [sent, bodies] = [encode(result), undefined];
      }
    } catch (error) {
      return this.fail(error);
    }
    return restore(result, sent, shown(frameOf(await this.#send(withinLimits(sent)))), bodies) as T;
  }

  /** Throws `error` again, or `CallFailed` if its text had to be masked or cut. */
  async fail(error: unknown): Promise<never> {
    const said = asText(error instanceof Error ? `${error.name}: ${error.message}` : error);
    const filtered = text(await this.#send(stringify({ error: clip(said, 1 << 20) })), "error");
    throw filtered.includes(said) ? error : new CallFailed(filtered, "failed");
  }

  async #send(body: string): Promise<Json> {
    for (let tries = 0; ; tries++) {
      try {
        return allowed(await this.run.post(`calls/${segment(this.callId)}/result`, body));
      } catch (error) {
        // The tool has run, so a busy sidecar is worth waiting for. A 429 has changed nothing.
        const isBusy = error instanceof RequestRefused && error.status === 429;
        if (!isBusy || tries === MAX_RETRIES) throw error;
        await sleep(1000 * Math.min(error.retryAfterSeconds ?? 1, 5));
      }
    }
  }
}

/** The body that reports `sent`, cut until the sidecar will take it. */
function withinLimits(sent: unknown): string {
  for (let kept = sent, size = MAX_BODY; ; kept = clip(sent, (size >>= 3))) {
    const body = stringify({ result: kept });
    const bytes = Buffer.byteLength(body);
    if (bytes <= MAX_VALUES || (bytes <= MAX_BODY && count(kept) < MAX_VALUES)) return body;
  }
}
