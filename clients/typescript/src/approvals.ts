/** Gets a held call answered: by the host's callback, or by whoever watches the queue. */

import { Denied } from "./errors.js";
import type { Json } from "./json.js";
import { segment, type Link } from "./link.js";
import { text } from "./wire.js";

/** `true` or "once" approves this call, and "run" the like for the whole run. All else refuses. */
export type Answer = boolean | "once" | "run";

/** A call that the kernel puts to a person. */
export interface Approval {
  id: string;
  runId: string;
  capability: string;
  args: Json;
  code: string;
  reason: string;
}

export type Callback = (approval: Approval) => Answer | undefined | Promise<Answer | undefined>;

/** How one kernel's held calls are answered. */
export class Approver {
  constructor(
    private readonly link: Link,
    private readonly callback: Callback | undefined,
    private readonly waitMs: number,
  ) {}

  /** Whether there is now an answer, so that repeating the call will bring a verdict. */
  async answered(approval: Approval, signal?: AbortSignal): Promise<boolean> {
    const path = `/v1/approvals/${segment(approval.id)}`;
    if (!this.callback) return this.#wait(path, signal);
    const answer = await this.callback(approval);
    signal?.throwIfAborted();
    // Not by truth: a callback that hands back what a person typed may say "no".
    const scope = answer === "once" || answer === "run" ? answer : undefined;
    const approve = answer === true || scope !== undefined;
    try {
      await this.link.post(path, { approve, scope }, "operator");
    } catch (error) {
      if (!(error instanceof Denied)) throw error;
      // Somebody else answered first. A refusal here must not run on their yes.
      return approve;
    }
    return true;
  }

  async #wait(path: string, signal?: AbortSignal): Promise<boolean> {
    const deadline = performance.now() + this.waitMs;
    while (performance.now() < deadline) {
      signal?.throwIfAborted();
      const ms = Math.ceil(Math.min(Math.max(deadline - performance.now(), 0), 1000));
      const reply = await this.link.get(`${path}?wait=${ms / 1000}`, ms);
      if (text(reply, "state") !== "pending") return reply.state !== "expired";
      if (reply.attended === false) break;
    }
    return false;
  }
}
