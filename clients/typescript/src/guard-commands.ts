/** `exec` and `execFile`, carried out by the kernel's shell driver, in its sandbox. */

import { EventEmitter } from "node:events";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { CallFailed, Denied } from "./errors.js";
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
  const frame = await kernel.currentRun.call("shell.exec", args, { signal, mode: "content" });
  const text = (name: string) => optionalText(get(frame.content, name)) ?? "";
  const stream = (name: string) => encoded(text(name), options.encoding);
  const output = { stdout: stream("stdout"), stderr: stream("stderr") };
  const code = get(frame.content, "exitCode");
  const notWhole = (why: string) => new CallFailed(`the command ran, but ${why}`, "not_whole");
  if (frame.mode !== "content" || frame.truncated || get(frame.content, "truncated")) {
    const why = "its output is too long to pass the firewall whole; have it write to a file";
    // As when Node's own `maxBuffer` is passed, the error has what was kept.
    throw Object.assign(notWhole(why), output);
  }
  // The driver reads output as UTF-8, and puts this character where it is not.
  if (!isUtf8(options.encoding) && (text("stdout") + text("stderr")).includes("\ufffd")) {
    throw notWhole(
      "the kernel passes only text, and its output is binary; have it write to a file",
    );
  }
  if (code === 0) return output;
  throw Object.assign(new Error(`Command failed: ${text("stderr")}`), output, { code });
}

function isUtf8(encoding: unknown): boolean {
  return encoding === undefined || (typeof encoding === "string" && /^utf-?8$/i.test(encoding));
}

/** Like Node, this takes any encoding that it does not know as a wish for bytes. */
function encoded(text: string, encoding: unknown): Output {
  if (isUtf8(encoding)) return text;
  const bytes = Buffer.from(text);
  return typeof encoding === "string" && Buffer.isEncoding(encoding)
    ? bytes.toString(encoding)
    : bytes;
}
