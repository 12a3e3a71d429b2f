/** `exec` and `execFile`, carried out by the kernel's shell driver, in its sandbox. */

import { EventEmitter } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { Denied } from "./errors.js";
import { get, isRecord, type Json } from "./json.js";
import type { Kernel } from "./kernel.js";
import { optionalText } from "./wire.js";

type Output = string | Buffer;
type Done = (error: Error | null, stdout: Output, stderr: Output) => void;

// The driver sets these itself, and running with others than were asked for would mislead.
const UNSUPPORTED = ["env", "uid", "gid", "shell"];

export function routedCommands(kernel: Kernel) {
  const route = (request: (first: string, args?: unknown[]) => Json) => {
    const run = async (first: string, ...rest: unknown[]) => {
      const options = rest.find(isRecord) ?? {};
      return carryOut(kernel, request(first, rest.find(Array.isArray)), options);
    };
    const withCallback = (first: string, ...rest: unknown[]) => {
      const done = rest.find((one) => typeof one === "function") as Done | undefined;
      // There is no process of ours, so it has no pid and no streams.
      const child = new EventEmitter();
      const finish = (error: Error | null, output: unknown) => {
        const stream = (name: string) => (get(output, name) ?? "") as Output;
        const code = error ? (get(error, "code") as number | string) : 0;
        if (typeof code !== "number" && !done) child.emit("error", error);
        done?.(error, stream("stdout"), stream("stderr"));
        for (const event of ["exit", "close"])
          child.emit(event, Number.isInteger(code) ? code : 1, null);
      };
      run(first, ...rest).then(
        (output) => process.nextTick(finish, null, output),
        (error: Error) => process.nextTick(finish, error, error),
      );
      return child;
    };
    return Object.assign(withCallback, { [promisify.custom]: run });
  };
  return {
    exec: route((command) => ({ command })),
    execFile: route((executable, args = []) => ({ executable, args: args.map(String) })),
  };
}

async function carryOut(kernel: Kernel, request: Json, options: Json) {
  const odd = UNSUPPORTED.find((name) => options[name] && options[name] !== process.env);
  if (odd)
    throw new Denied(`the kernel does not run a command with the option \`${odd}\``, "unmediated");
  const cwd = options.cwd instanceof URL ? fileURLToPath(options.cwd) : options.cwd;
  const args = { ...request, cwd, timeoutMs: options.timeout || undefined };
  const signal = options.signal as AbortSignal | undefined;
  const { content } = await kernel.currentRun.call("shell.exec", args, { signal, mode: "content" });
  const wantsBytes = options.encoding === "buffer" || options.encoding === null;
  const stream = (name: string): Output => {
    const text = optionalText(get(content, name)) ?? "";
    return wantsBytes ? Buffer.from(text) : text;
  };
  const [output, code] = [
    { stdout: stream("stdout"), stderr: stream("stderr") },
    get(content, "exitCode"),
  ];
  if (code === 0) return output;
  throw Object.assign(new Error(`Command failed: ${output.stderr.toString()}`), output, { code });
}
