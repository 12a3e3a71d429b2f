// Compiled and never run: each adapter must fit its framework's own types.

import { ToolNode } from "@langchain/langgraph/prebuilt";
import { tool as llamaTool } from "@llamaindex/core/tools";
import { agent } from "@llamaindex/workflow";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { Agent, run } from "@openai/agents";
import { generateText, tool as vercelTool } from "ai";
import { createAgent, tool } from "langchain";
import { createKernel, protectTools } from "writgate";
import * as langchain from "writgate/langchain";
import * as llamaindex from "writgate/llamaindex";
import { protectClient, protectServer } from "writgate/mcp";
import { protectAgent } from "writgate/openai-agents";
import * as vercel from "writgate/vercel-ai";
import { z } from "zod";

const kernel = createKernel({ preset: "safe" });
const tools = protectTools(
  {
    add: (a: number, b: number) => a + b,
    read: "file.read",
    get: { toolClass: "http", action: "get" },
    send: { execute: (to: string) => [to], declaration: { effect: "send" } },
  },
  { kernel },
);
export const sum: number = await kernel.run("Add", () => tools.add(1, 2));
export const sent: string[] = await tools.send.execute("a");
export const file = await tools.read<{ content: string }>({ path: "a" });
// @ts-expect-error -- the signature is kept
await tools.add("1", 2);

const schema = z.object({ to: z.string() });
const about = { name: "send", description: "Sends" };
const execute = ({ to }: { to: string }) => to;

const lc = [tool(execute, { ...about, schema })];
createAgent({ model: "m", tools: lc, middleware: [langchain.writgateMiddleware()] });
new ToolNode(langchain.protectTools(lc));
await run(protectAgent(new Agent({ name: "a", outputType: schema })), "hi");
const send = vercelTool({ inputSchema: schema, execute });
await generateText({ model: "m", prompt: "hi", tools: vercel.protectTools({ send }) });
const llama = llamaindex.protectTools([llamaTool({ ...about, parameters: schema, execute })]);
await llamaindex.protectAgent(agent({ tools: llama })).run("hi");
await protectServer(new McpServer({ name: "a", version: "1" }), { name: "a" }).close();
await protectClient(new Client({ name: "a", version: "1" }), { name: "a" }).close();
