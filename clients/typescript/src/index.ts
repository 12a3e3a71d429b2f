/** Puts an agent's tools behind the Writgate kernel. Every decision is the kernel's. */

export type { Answer, Approval } from "./approvals.js";
export {
  ApprovalRequired,
  CallFailed,
  Denied,
  KernelUnavailable,
  RequestRefused,
  SetupError,
  WritgateError,
} from "./errors.js";
export { createKernel, type Kernel, type KernelOptions, type RunOptions } from "./kernel.js";
export type { Permit } from "./permit.js";
export { protectTool, protectTools, type Protected, type ToolOptions } from "./protect.js";
export type { CallOptions, Run } from "./run.js";
export type { Declaration, Frame, Grant, Mode, Tool } from "./wire.js";
