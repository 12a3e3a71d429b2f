/** LlamaIndex's agent workflows and tools. It imports nothing from LlamaIndex. */

import { Transcript } from "./conversations.js";
import { get, isRecord } from "./json.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import { optionalText } from "./wire.js";

interface LlamaTool {
  metadata: { name: string; description: string; parameters?: unknown };
  call?: (input: never) => unknown;
}

interface Workflow {
  getAgents(): { tools: LlamaTool[] }[];
  runStream(input: never, params?: never): unknown;
}

const originals = new WeakMap<LlamaTool, LlamaTool>();

/** Guards the tools of an `agent()` or a `multiAgent()`, with a run for each conversation. */
export function protectAgent<W extends Workflow>(
  workflow: W,
  options: { kernel?: Kernel } = {},
): W {
  const kernel = kernelOrDefault(options.kernel);
  const runStream = workflow.runStream.bind(workflow);
  (workflow as Workflow).runStream = (input, params) => {
    // Each time, as agents can be added. Handing off has no effect of its own.
    for (const agent of workflow.getAgents()) {
      const keep = (tool: LlamaTool) => tool.metadata.name === "handOff";
      agent.tools = agent.tools.map((tool) => (keep(tool) ? tool : protect(tool, kernel)));
    }
    const history = get(params, "chatHistory");
    const transcript = read(Array.isArray(history) ? history : []).said(input);
    // What a memory held before we met it is unknown.
    const memory = get(params, "state", "memory") ?? get(workflow, "initialMemory");
    transcript.foreign ||= isRecord(memory);
    const run = kernel.conversations.enter(isRecord(memory) ? memory : {}, transcript);
    return run.use(() => runStream(input, params));
  };
  return workflow;
}

/** The same tools behind the kernel, for `llm.exec`. They act in the current run. */
export function protectTools<T extends LlamaTool>(
  tools: T[],
  options: { kernel?: Kernel } = {},
): T[] {
  const kernel = kernelOrDefault(options.kernel);
  return tools.map((tool) => protect(tool, kernel));
}

function protect<T extends LlamaTool>(given: T, kernel: Kernel): T {
  const tool = originals.get(given) ?? given;
  const { metadata, call: body } = tool;
  if (!body) return given;
  const { name, description, parameters: inputSchema } = metadata;
  const described = { name, description, inputSchema };
  const call = (input: never) =>
    kernel.currentRun.execute(described, isRecord(input) ? input : { input }, () =>
      body.call(tool, input),
    );
  const bind = get(tool, "bind") as ((extra: unknown) => LlamaTool) | undefined;
  const guarded = {
    metadata,
    call,
    bind: bind && ((extra: unknown) => protect(bind(extra), kernel)),
  };
  originals.set(guarded, tool);
  return guarded as unknown as T;
}

function read(history: unknown[]): Transcript {
  const transcript = new Transcript();
  for (const message of history) {
    // A tool's result has the user's role here.
    const result = get(message, "options", "toolResult");
    if (result) transcript.results.push(optionalText(get(result, "id")) ?? "");
    else if (get(message, "role") === "user") transcript.said(get(message, "content"));
  }
  return transcript;
}
