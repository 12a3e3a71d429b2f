/** The base of every error here. Each one's message is fit to show a model. */
export class WritgateError extends Error {
  constructor(
    readonly reason: string,
    readonly code = "client_error",
  ) {
    super(reason);
    this.name = new.target.name;
  }
}

/** The client is set up wrongly, or the private sidecar would not start. */
export class SetupError extends WritgateError {}

/** The kernel cannot be reached, or its answer makes no sense. */
export class KernelUnavailable extends WritgateError {
  constructor(reason: string, code = "kernel_unavailable") {
    super(reason, code);
  }
}

/** The sidecar would not take the request: a wrong token, a bad declaration, a limit. */
export class RequestRefused extends WritgateError {
  constructor(
    reason: string,
    code: string,
    readonly status: number,
    readonly retryAfterSeconds?: number,
  ) {
    super(reason, code);
  }
}

/** The kernel did not allow the call, so it did not run. Match on `code`. */
export class Denied extends WritgateError {
  constructor(
    reason: string,
    code: string,
    readonly callId?: string,
    readonly rule?: string,
  ) {
    super(reason, code);
    this.message = `Writgate denied this call (${code}): ${reason}`;
  }
}

/** The call is held for a person. Repeat it once they approve `approvalId`. */
export class ApprovalRequired extends Denied {
  constructor(
    reason: string,
    code: string,
    callId: string | undefined,
    rule: string | undefined,
    readonly approvalId: string,
  ) {
    super(reason, code, callId, rule);
    this.message = `Writgate held this call for approval (${code}): ${reason}`;
  }
}

/** The call was allowed, and failed. The reason has passed the firewall. */
export class CallFailed extends WritgateError {}

/** What to tell a model of something that was thrown. */
export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
