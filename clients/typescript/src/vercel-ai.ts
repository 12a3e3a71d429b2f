/** The Vercel AI SDK, through each tool's `execute`. */

import { asSchema, type ModelMessage, type ToolSet } from "ai";
import { Transcript } from "./conversations.js";
import { isRecord } from "./json.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import { collect, isStream } from "./streams.js";

/** The same tools behind the kernel. The SDK shows a denial to the model as the tool's error. */
export function protectTools<T extends ToolSet>(tools: T, options: { kernel?: Kernel } = {}): T {
  const kernel = kernelOrDefault(options.kernel);
  // What a tool at the provider finds can steer a call in the same step, before any message has it.
  const hasHosted = Object.values(tools).some((tool) => tool.type === "provider" && !tool.execute);
  const entries = Object.entries(tools).map(([name, tool]): [string, ToolSet[string]] => {
    const { execute, description } = tool;
    if (!execute) return [name, tool];
    const guarded: typeof execute = async (input: unknown, call) => {
      const transcript = read(call.messages);
      transcript.foreign ||= hasHosted;
      const run = kernel.conversations.enter(turn(call.messages), transcript, call.toolCallId);
      const inputSchema = await asSchema(tool.inputSchema).jsonSchema;
      const body = async (): Promise<unknown> => {
        const result: unknown = await execute.call(tool, input, call);
        // The model gets only the last of a stream's values. The others would pass unfiltered.
        return isStream(result) ? (await collect(result)).at(-1) : result;
      };
      const args = isRecord(input) ? input : { input };
      return run.execute({ name, description, inputSchema }, args, body, {
        signal: call.abortSignal,
      });
    };
    return [name, { ...tool, execute: guarded }];
  });
  return Object.fromEntries(entries) as T;
}

const turns = new WeakMap<object, object>();

/** One key for all the steps of one `generateText`, which share the user's last message. */
function turn(messages: ModelMessage[]): object {
  const last = messages.findLast((message) => message.role === "user") ?? messages;
  // A first step starts afresh, in case the application reuses that message.
  if (last === messages.at(-1) || !turns.has(last)) turns.set(last, messages);
  return turns.get(last) ?? messages;
}

function read(messages: ModelMessage[]): Transcript {
  const transcript = new Transcript();
  for (const { role, content } of messages) {
    if (role === "user") transcript.said(content);
    for (const part of typeof content === "string" ? [] : content) {
      if (part.type !== "tool-result") continue;
      // In the model's own message, it is what a tool at the provider found.
      if (role === "assistant") transcript.foreign = true;
      else transcript.results.push(part.toolCallId);
    }
  }
  return transcript;
}
