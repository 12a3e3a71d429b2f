/**
 * Routes this process's `fetch` and `child_process` through the kernel, or refuses them.
 *
 * It stops accidents. Code that means to get out can use `node:net`, a worker or a reference that
 * it took earlier; only `writgate exec` contains that.
 */

import childProcess from "node:child_process";
import { syncBuiltinESMExports } from "node:module";
import { Denied } from "./errors.js";
import { routedCommands } from "./guard-commands.js";
import { routedFetch } from "./guard-fetch.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";

export interface GuardOptions {
  kernel?: Kernel;
  /** "route", the default, has the kernel decide and carry out. "refuse" throws. */
  fetch?: "route" | "refuse";
  /** Likewise. Only `exec` and `execFile` can be routed; the others always throw. */
  childProcess?: "route" | "refuse";
  /** Hosts that `fetch` reaches directly, such as the model's: "api.example.org", or with a port. */
  directHosts?: string[];
}

const STARTERS = ["spawn", "spawnSync", "fork", "exec", "execSync", "execFile", "execFileSync"];

/** Puts the guard on, and returns a function that takes it off. */
export function installGuard(options: GuardOptions = {}): () => void {
  const kernel = kernelOrDefault(options.kernel);
  const direct = (options.directHosts ?? []).map((host) => host.toLowerCase());
  const own = globalThis.fetch;
  const starters = childProcess as unknown as Record<string, unknown>;
  const ownStarters = Object.fromEntries(STARTERS.map((name) => [name, starters[name]]));

  globalThis.fetch = async (input, init) => {
    const url = new URL(input instanceof Request ? input.url : input);
    const isLocalData = ["data:", "blob:"].includes(url.protocol);
    // A URL leaves out its scheme's own port.
    const withPort = url.port ? url.host : `${url.host}:${url.protocol === "https:" ? 443 : 80}`;
    const isDirect = direct.includes(url.host) || direct.includes(withPort);
    if (isLocalData || isDirect) return own(input, init);
    if (options.fetch === "refuse") throw refusal("fetch", 'protectTool("http.get")');
    return routedFetch(kernel.currentRun, new Request(input, init));
  };
  for (const name of STARTERS) {
    starters[name] = () => {
      throw refusal(`child_process.${name}`, 'protectTool("shell.exec")');
    };
  }
  if (options.childProcess !== "refuse") Object.assign(starters, routedCommands(kernel));
  syncBuiltinESMExports();

  return () => {
    globalThis.fetch = own;
    Object.assign(starters, ownStarters);
    syncBuiltinESMExports();
  };
}

function refusal(what: string, instead: string): Denied {
  return new Denied(`${what} would go around the kernel; use ${instead}`, "unmediated");
}
