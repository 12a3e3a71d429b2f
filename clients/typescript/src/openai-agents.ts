/** The OpenAI Agents SDK, through its tool guardrails. */

import type { Agent, AgentInputItem, FunctionTool, RunContext } from "@openai/agents";
import type { ToolGuardrailFunctionOutput, ToolInputGuardrailData } from "@openai/agents";
import { Transcript } from "./conversations.js";
import { messageOf, SetupError } from "./errors.js";
import { kernelOrDefault, type Kernel } from "./kernel.js";
import type { Permit } from "./permit.js";
import { asText } from "./values.js";
import { argumentsOf } from "./wire.js";

// eslint-disable-next-line @typescript-eslint/no-explicit-any -- the SDK's types are invariant
type AnyAgent = Agent<any, any>;

interface Options {
  kernel?: Kernel;
  /** Lets the SDK's shell, patch and computer tools run, though they have no guardrails. */
  dangerousUncheckedTools?: boolean;
}

interface Guard {
  kernel: Kernel;
  hasHostedTools: boolean;
}

const name = "writgate";
const guards = new WeakMap<object, Guard>();
const guardedTools = new WeakSet<object>();
// One `Usage` lasts for one `run`, across handoffs and agents that are tools.
const transcripts = new WeakMap<object, Transcript>();
const calls = new WeakMap<object, { permit: Permit; masked?: string }>();

/** Guards the agent's tools and MCP servers, its clones, and every agent that it hands off to. */
export function protectAgent<A extends AnyAgent>(agent: A, options: Options = {}): A {
  const kernel = kernelOrDefault(options.kernel);
  if (guards.get(agent)?.kernel === kernel) return agent;
  const guard = { kernel, hasHostedTools: false };
  const protect = <B extends AnyAgent>(other: B) => protectAgent(other, { ...options, kernel });
  const admit = (tools: AnyAgent["tools"]) => {
    for (const tool of tools) {
      if (tool.type === "function") attach(tool);
      else if (tool.type === "hosted_tool" || options.dangerousUncheckedTools)
        guard.hasHostedTools = true;
      else throw unhooked(tool.type);
    }
    return tools;
  };
  admit(agent.tools);
  guards.set(agent, guard);

  const [clone, getAllTools] = [agent.clone.bind(agent), agent.getAllTools.bind(agent)];
  agent.clone = (config) => protect(clone(config));
  agent.getAllTools = async (...args) => admit(await getAllTools(...args));
  const asTool = agent.asTool.bind(agent) as (options: unknown) => object;
  Object.assign(agent, { asTool: (config: unknown) => delegation(asTool(config)) });
  for (const next of agent.handoffs) protect("onInvokeHandoff" in next ? next.agent : next);
  agent.on("agent_handoff", (_, next) => protect(next));
  agent.on("agent_start", (context: RunContext, _, input) => {
    // Later starts are handoffs and sub-agents, whose input is not the user's.
    if (!transcripts.has(context.usage)) transcripts.set(context.usage, read(input ?? []));
    if (guard.hasHostedTools) transcriptOf(context).foreign = true;
  });
  return agent;
}

/** Calling a guarded agent has no effect of its own: its calls are checked, in the same run. */
function delegation(tool: object): object {
  guardedTools.add(tool);
  return tool;
}

/** The SDK keeps facts about a tool by its identity, so it is changed in place. */
function attach(tool: FunctionTool): void {
  if (guardedTools.has(tool)) return;
  guardedTools.add(tool);
  const described = {
    name: tool.name,
    description: tool.description,
    inputSchema: tool.parameters,
  };

  const check = async ({ agent, context, toolCall }: ToolInputGuardrailData) => {
    const guard = guards.get(agent);
    if (!guard) return allow();
    const transcript = transcriptOf(context);
    transcript.foreign ||= guard.hasHostedTools;
    const run = guard.kernel.conversations.enter(context.usage, transcript, toolCall.callId);
    calls.set(toolCall, { permit: await run.check(described, argumentsOf(toolCall.arguments)) });
    return allow();
  };
  const report = async ({
    agent,
    toolCall,
    output,
  }: ToolInputGuardrailData & { output: unknown }) => {
    if (!guards.has(agent)) return allow();
    const call = calls.get(toolCall);
    if (!call) return reject("the result is withheld, as Writgate did not check its call");
    const shown = await call.permit.report(output);
    if (!Object.is(shown, output)) call.masked = asText(shown);
    return allow();
  };
  const mask = ({ toolCall }: ToolInputGuardrailData) => {
    const masked = calls.get(toolCall)?.masked;
    return Promise.resolve(masked === undefined ? allow() : reject(masked));
  };

  tool.inputGuardrails = [
    ...(tool.inputGuardrails ?? []),
    { type: "tool_input", name, run: (data) => check(data).catch(refusal) },
  ];
  // The first guardrail to replace a result ends the chain. The user's own must not skip the
  // report, and a mask must not skip the user's own.
  tool.outputGuardrails = [
    { type: "tool_output", name, run: (data) => report(data).catch(refusal) },
    ...(tool.outputGuardrails ?? []),
    { type: "tool_output", name, run: mask },
  ];
  const { invoke } = tool;
  tool.invoke = (context, input, details) => {
    const run = details?.toolCall && calls.get(details.toolCall)?.permit.run;
    return run
      ? run.inside(() => invoke(context, input, details))
      : invoke(context, input, details);
  };
}

function transcriptOf(context: RunContext): Transcript {
  // A run that is resumed from a string has a past that we never saw.
  const transcript =
    transcripts.get(context.usage) ?? Object.assign(new Transcript(), { foreign: true });
  transcripts.set(context.usage, transcript);
  return transcript;
}

function read(items: AgentInputItem[]): Transcript {
  const transcript = new Transcript();
  for (const item of items) {
    if ("role" in item && item.role === "user") transcript.said(item.content);
    else if (item.type === "function_call_result") transcript.results.push(item.callId);
    else transcript.foreign ||= /^hosted_|_(result|output)$|^compaction$/.test(item.type ?? "");
  }
  return transcript;
}

function allow(): ToolGuardrailFunctionOutput {
  return { behavior: { type: "allow" } };
}

function reject(message: string): ToolGuardrailFunctionOutput {
  return { behavior: { type: "rejectContent", message } };
}

function refusal(error: unknown): ToolGuardrailFunctionOutput {
  return { ...reject(messageOf(error)), outputInfo: error };
}

function unhooked(type: string): SetupError {
  return new SetupError(
    `a ${type} tool has no guardrails, so Writgate cannot check it. Use a function tool, such as ` +
      'one that calls protectTool("shell.exec"), or pass dangerousUncheckedTools: true',
  );
}
