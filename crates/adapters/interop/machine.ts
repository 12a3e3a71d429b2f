// A user's machine in a temporary folder, and the programs that listen on it.

import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";

export const writgate = resolve(process.argv[2] ?? "writgate");

export class Machine {
  readonly top = realpathSync(mkdtempSync(join(tmpdir(), "writgate-mcp-")));
  readonly workspace = join(this.top, "ws");
  readonly env = {
    PATH: process.env.PATH ?? "",
    HOME: this.top,
    WRITGATE_HOME: join(this.top, "state"),
  };
  private readonly children: ChildProcess[] = [];

  constructor() {
    mkdirSync(this.workspace);
  }

  write(name: string, content: string | Buffer): string {
    const path = join(this.workspace, name);
    writeFileSync(path, content);
    return path;
  }

  run(program: string, ...args: string[]): string {
    return execFileSync(program, args, { cwd: this.workspace, env: this.env, encoding: "utf8" });
  }

  /** Starts a program that prints `{"url": ...}` once it listens. */
  async listen(program: string, ...args: string[]): Promise<string> {
    const child = spawn(program, args, {
      cwd: this.workspace,
      env: this.env,
      stdio: ["ignore", "pipe", "inherit"],
    });
    this.children.push(child);
    for await (const line of createInterface(child.stdout)) {
      return (JSON.parse(line) as { url: string }).url;
    }
    throw new Error(`${program} did not start`);
  }

  async close(): Promise<void> {
    for (const child of this.children.reverse()) {
      if (child.kill()) await once(child, "exit");
    }
    rmSync(this.top, { recursive: true, force: true });
  }
}
