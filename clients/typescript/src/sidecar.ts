/** A sidecar that belongs to this process and does not outlive it. */

import childProcess, { type ChildProcessWithoutNullStreams } from "node:child_process";
import { randomBytes } from "node:crypto";
import { accessSync, constants, statSync } from "node:fs";
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import path from "node:path";
import { createInterface } from "node:readline";
import { SetupError } from "./errors.js";
import { endpoint, type Endpoint } from "./link.js";

// Taken now, before the guard can replace it.
const { spawn } = childProcess;

const START_MS = 60_000;
const STOP_MS = 15_000;
const KEPT_CHARACTERS = 32 << 10;
// Settings that are meant for a shared sidecar, and would open this one or lock its owner out.
const NOT_INHERITED = /^WRITGATE_(TLS_|PRINCIPALS|SOCKET|DANGEROUS_NO_AUTH)/;

/** `WRITGATE_BINARY`, else the program in the platform's package, else one on the PATH. */
export function findBinary(): string {
  if (process.env.WRITGATE_BINARY) return process.env.WRITGATE_BINARY;
  const name = process.platform === "win32" ? "writgate.exe" : "writgate";
  const platform = `writgate-${process.platform}-${process.arch}`;
  try {
    return createRequire(import.meta.url).resolve(`${platform}/${name}`);
  } catch {
    // A relative entry would let the agent's own folder supply its guard.
    const folders = (process.env.PATH ?? "")
      .split(path.delimiter)
      .filter((f) => path.isAbsolute(f));
    const found = folders.map((folder) => path.join(folder, name)).find(isProgram);
    if (found) return found;
  }
  throw new SetupError(
    "cannot find the `writgate` program. Build it with `cargo install --path crates/cli` in " +
      "Writgate's repository, or install its Python wheel, and have it on the PATH or in " +
      "WRITGATE_BINARY. Or give createKernel the `url` of a running sidecar",
  );
}

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

/** A running `writgate sidecar` on a free loopback port, with tokens that only we hold. */
export class PrivateSidecar {
  readonly endpoint: Promise<Endpoint>;
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #gone: Promise<string>;

  constructor(binary: string, flags: string[]) {
    const [token, operatorToken] = [newToken("wgh_"), newToken("wgo_")];
    const inherited = Object.entries(process.env).filter(([name]) => !NOT_INHERITED.test(name));
    const own = { WRITGATE_AUTH_TOKEN: token, WRITGATE_OPERATOR_TOKEN: operatorToken };
    const args = ["sidecar", "--host=127.0.0.1", "--port=0", "--json", "--exit-with-stdin"];
    // In a session of its own, Ctrl-C reaches only the agent, whose clean-up may need us.
    const child = spawn(binary, [...args, ...flags], {
      env: { ...Object.fromEntries(inherited), ...own },
      detached: process.platform !== "win32",
    });
    this.#child = child;

    let said = "";
    child.stdin.on("error", () => undefined);
    child.stderr.setEncoding("utf8").on("data", (more: string) => {
      said = (said + more).slice(-KEPT_CHARACTERS);
    });
    this.#gone = new Promise((resolve) => {
      child.on("error", (error) => resolve(error.message));
      child.on("close", () => resolve(said.trim() || "it gave no reason"));
    });
    this.endpoint = this.#awaitUrl().then((url) => endpoint(url, token, operatorToken));
  }

  get pid(): number | undefined {
    return this.#child.pid;
  }

  /** Lets it sign its last checkpoint, and waits for it. */
  async stop(): Promise<void> {
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), STOP_MS);
    this.#child.stdin.end();
    await this.#gone;
    clearTimeout(timer);
  }

  async #awaitUrl(): Promise<string> {
    const child = this.#child;
    const timer = setTimeout(() => child.kill("SIGKILL"), START_MS);
    const first = new Promise<string>((resolve) =>
      createInterface(child.stdout).on("line", resolve),
    );
    const line = await Promise.race([first, this.#gone.then(() => "")]);
    clearTimeout(timer);
    const url = /"url": ?"([^"]+)"/.exec(line)?.[1];
    if (!url) {
      await this.stop();
      throw new SetupError(`the sidecar did not start:\n${await this.#gone}`);
    }
    // From here it does not keep us alive, and our exit closes its input.
    child.unref();
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();
    return url;
  }
}

function newToken(prefix: string): string {
  return prefix + randomBytes(32).toString("hex");
}
