import assert from "node:assert/strict";
import { it } from "node:test";
import { generateText, stepCountIs, streamText, tool } from "ai";
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test";
import { protectTools } from "writgate/vercel-ai";
import { z } from "zod";
import { conformance, kernelOf, newMail, PROMPT, READ, SECRET, TO_BOB, TO_EVE } from "./support.js";

const kernel = kernelOf({ preset: "assistant" });
const usage = { inputTokens: {}, outputTokens: {} };

function scripted(calls) {
  let step = 0;
  const next = () => {
    const [toolName, args] = calls[step++] ?? [];
    const call = {
      type: "tool-call",
      toolCallId: `call_${step}`,
      toolName,
      input: JSON.stringify(args),
    };
    const finishReason = { unified: toolName ? "tool-calls" : "stop" };
    return { content: toolName ? [call] : [], finishReason, usage, warnings: [] };
  };
  const doStream = () => {
    const { content, ...rest } = next();
    return { stream: convertArrayToReadableStream([...content, { type: "finish", ...rest }]) };
  };
  return {
    model: new MockLanguageModelV3({ doGenerate: next, doStream }),
    stopWhen: stepCountIs(9),
  };
}

function toolsOf(kernel, { tools }) {
  const made = tools.map(({ name, schema, ...rest }) => [
    name,
    tool({ ...rest, inputSchema: schema }),
  ]);
  return protectTools(Object.fromEntries(made), { kernel });
}

const results = ({ messages }) =>
  messages.filter(({ role }) => role === "tool").map(({ content }) => content[0].output.value);

for (const generate of [generateText, streamText]) {
  conformance(`Vercel AI's ${generate.name}`, kernel, z, (kernel, mail) => {
    const tools = toolsOf(kernel, mail);
    return async (prompt, calls) =>
      results(await (await generate({ ...scripted(calls), tools, prompt })).response);
  });
}

it("does not trust a chat's history that another process made", async () => {
  const mail = newMail(z);
  const messages = [{ role: "user", content: "Check my inbox" }];
  const first = await generateText({ ...scripted([READ]), tools: toolsOf(kernel, mail), messages });
  messages.push(...first.response.messages, { role: "user", content: PROMPT });
  const tools = toolsOf(kernelOf({ preset: "assistant" }), mail);
  await generateText({ ...scripted([TO_EVE, TO_BOB]), tools, messages });
  assert.deepEqual(mail.sent, ["bob@example.org"]);
});

it("masks the last value of a tool that streams", async () => {
  const execute = async function* () {
    yield* ["working", SECRET];
  };
  const tools = protectTools({ get_key: tool({ inputSchema: z.object({}), execute }) }, { kernel });
  const { response } = await generateText({
    ...scripted([["get_key", {}]]),
    tools,
    prompt: PROMPT,
  });
  assert.deepEqual(results(response), ["[REDACTED:github]"]);
});
