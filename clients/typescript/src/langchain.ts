/** LangChain agents and LangGraph tool nodes. */

import { BaseMessage, ToolMessage, type MessageContent } from "@langchain/core/messages";
import type { ToolCall } from "@langchain/core/messages/tool";
import type { StructuredToolInterface } from "@langchain/core/tools";
import { toJsonSchema } from "@langchain/core/utils/json_schema";
import { Transcript } from "./conversations.js";
import { messageOf } from "./errors.js";
import { get, isRecord, type Json } from "./json.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import { asText } from "./values.js";
import { optionalText, type Tool } from "./wire.js";

interface Request {
  toolCall: ToolCall;
  tool?: unknown;
  state?: unknown;
  runtime?: unknown;
}

/** Pass it to `createAgent({middleware})`, last, so that no other edits a checked call. */
export function writgateMiddleware(options: { kernel?: Kernel } = {}) {
  const kernel = kernelOrDefault(options.kernel);
  return {
    name: "Writgate",
    wrapToolCall: <R extends Request, O>(request: R, handler: (request: R) => O | Promise<O>) =>
      guard(kernel, request, () => handler(request)),
  };
}

/** The same tools behind the kernel, for LangGraph's `ToolNode`, which takes no middleware. */
export function protectTools<T extends StructuredToolInterface>(
  tools: T[],
  options: { kernel?: Kernel } = {},
): T[] {
  const kernel = kernelOrDefault(options.kernel);
  return tools.map((tool) => {
    const invoke = (input: unknown, runtime?: object): Promise<unknown> => {
      const body = (): Promise<unknown> => tool.invoke(input, runtime);
      if (get(input, "type") !== "tool_call") {
        return kernel.currentRun.execute(describe(tool.name, tool), argsOf(input), body);
      }
      const toolCall = { ...(input as ToolCall), name: tool.name };
      return guard(kernel, { toolCall, tool, state: get(runtime, "state"), runtime }, body);
    };
    return Object.assign(Object.create(tool) as T, { invoke, call: invoke });
  });
}

async function guard<O>(kernel: Kernel, request: Request, body: () => O | Promise<O>) {
  const { name, id = "" } = request.toolCall;
  const given = Array.isArray(request.state) ? request.state : get(request.state, "messages");
  const messages = Array.isArray(given) ? given.filter((m) => BaseMessage.isInstance(m)) : [];
  const run = kernel.conversations.enter(key(kernel, request, messages), read(messages), id);
  const signal = get(request.runtime, "signal") as AbortSignal | undefined;
  let outcome: O | undefined;
  let message: ToolMessage | undefined;
  const work = async (): Promise<unknown> => {
    outcome = await body();
    message = answerIn(outcome, id);
    return message ? message.content : isRecord(outcome) && "lg_name" in outcome ? null : outcome;
  };
  try {
    const args = argsOf(request.toolCall.args);
    const shown = await run.execute(describe(name, request.tool), args, work, { signal });
    if (!message) return (shown ?? outcome) as O;
    const content = Array.isArray(shown) ? (shown as MessageContent) : asText(shown);
    // A checkpoint stores the constructor's fields, not the current ones.
    message.content = message.lc_kwargs.content = content;
    return outcome as O;
  } catch (error) {
    if (get(error, "is_bubble_up") || signal?.aborted) throw error;
    // Thrown from a middleware, any error would end the whole agent.
    return new ToolMessage({ content: messageOf(error), tool_call_id: id, name, status: "error" });
  }
}

function argsOf(input: unknown): object {
  return isRecord(input) ? input : { input };
}

/** The tool's message, also where a `Command` carries it. */
function answerIn(outcome: unknown, id: string): ToolMessage | undefined {
  const update = get(outcome, "update");
  const candidates: unknown[] = [outcome, ...Object.values((update ?? {}) as Json).flat(2)];
  const messages = candidates.filter((one) => ToolMessage.isInstance(one));
  return messages.findLast((one) => one === outcome || one.tool_call_id === id);
}

function key(kernel: Kernel, request: Request, messages: BaseMessage[]): string | object {
  const thread = get(request.runtime, "configurable", "thread_id");
  if (thread != null) return `thread ${asText(thread)}`;
  const last = messages.findLast((message) => message.type === "human");
  return last?.id ? `message ${last.id} ${last.text}` : (last ?? kernel);
}

function read(messages: BaseMessage[]): Transcript {
  const transcript = new Transcript();
  for (const message of messages) {
    if (ToolMessage.isInstance(message)) {
      transcript.results.push(message.tool_call_id);
    } else if (message.type !== "human") {
      const parts = Array.isArray(message.content) ? message.content : [];
      transcript.foreign ||= parts.some(({ type }) =>
        /tool_(call_)?result$|search_call$/.test(type),
      );
    } else if (message.additional_kwargs.lc_source || (message.name ?? "user") !== "user") {
      // A summary, or another agent's report, in the user's place.
      transcript.foreign = true;
    } else {
      transcript.said(message.content);
    }
  }
  return transcript;
}

const described = new WeakMap<object, Tool>();

function describe(name: string, tool: unknown): Tool {
  if (!isRecord(tool) || !tool.schema) return { name };
  const known = described.get(tool) ?? {
    name,
    description: optionalText(tool.description),
    inputSchema: toJsonSchema(tool.schema),
  };
  described.set(tool, known);
  return known;
}
