import { MockLLM } from "@llamaindex/core/llms/mock";
import { tool } from "@llamaindex/core/tools";
import { agent } from "@llamaindex/workflow";
import { protectAgent, protectTools } from "writgate/llamaindex";
import { z } from "zod";
import { conformance, kernelOf } from "./support.js";

const kernel = kernelOf({ preset: "assistant" });
const toolsOf = (mail) =>
  mail.tools.map(({ schema, ...rest }) => tool({ ...rest, parameters: schema }));
const resultsIn = (messages) => messages.filter((m) => m.options?.toolResult).map((m) => m.content);

/** `MockLLM` gives one answer for ever, so each step gets a new one, by the prompt's script. */
class Scripted extends MockLLM {
  scripts = new Map();

  chat(params) {
    const script = this.scripts.get(params.messages.find(({ role }) => role === "user").content);
    script.seen = resultsIn(params.messages);
    const [name, input] = script.calls[script.seen.length] ?? [];
    const mockToolCallResponse = name && {
      toolCalls: [{ id: `c${script.seen.length}`, name, input }],
    };
    return new MockLLM({ responseMessage: "D", timeBetweenToken: 0, mockToolCallResponse }).chat(
      params,
    );
  }
}

conformance("a LlamaIndex agent", kernel, z, (kernel, mail) => {
  const llm = new Scripted();
  const workflow = protectAgent(agent({ llm, tools: toolsOf(mail) }), { kernel });
  return async (prompt, calls) => {
    llm.scripts.set(prompt, { calls });
    await workflow.run(prompt);
    return llm.scripts.get(prompt).seen;
  };
});

conformance("LlamaIndex's llm.exec", kernel, z, (kernel, mail) => {
  const [llm, tools] = [new Scripted(), protectTools(toolsOf(mail), { kernel })];
  return (prompt, calls) =>
    kernel.newRun({ prompt }).use(async () => {
      llm.scripts.set(prompt, { calls });
      const messages = [{ role: "user", content: prompt }];
      while (resultsIn(messages).length < calls.length) {
        messages.push(...(await llm.exec({ messages, tools })).newMessages);
      }
      return resultsIn(messages);
    });
});
