import assert from "node:assert/strict";
import { it } from "node:test";
import { Client as Client2 } from "@modelcontextprotocol/client";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { InMemoryTransport } from "@modelcontextprotocol/sdk/inMemory.js";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { McpServer as McpServer2 } from "@modelcontextprotocol/server";
import { protectClient, protectServer } from "writgate/mcp";
import { z } from "zod";
import { conformance, kernelOf, newMail, PROMPT, TO_BOB, TO_EVE } from "./support.js";

const kernel = kernelOf({ preset: "assistant" });
const about = { name: "test", version: "1" };

async function connect(server, client, mail) {
  for (const { name, schema, execute } of mail.tools) {
    const handler = (args) => ({ content: [{ type: "text", text: execute(args) }] });
    server.registerTool(name, { inputSchema: schema }, handler);
  }
  server.registerResource("note", "note://1", {}, ({ href }) => ({
    contents: [{ uri: href, text: "x" }],
  }));
  const [near, far] = InMemoryTransport.createLinkedPair();
  await Promise.all([server.connect(far), client.connect(near)]);
  return client;
}

for (const [version, Server, Caller] of [
  [1, McpServer, Client],
  [2, McpServer2, Client2],
]) {
  const sides = {
    server: (options, mail) =>
      connect(protectServer(new Server(about), options), new Caller(about), mail),
    client: (options, mail) =>
      connect(new Server(about), protectClient(new Caller(about), options), mail),
  };
  for (const [side, start] of Object.entries(sides)) {
    conformance(`an MCP ${side} of SDK ${version}`, kernel, z, async (kernel, mail) => {
      const client = await start({ name: "mail", kernel }, mail);
      return (prompt, calls) =>
        kernel.newRun({ prompt }).use(async () => {
          const seen = [];
          for (const [name, args] of calls) {
            const { content, isError } = await client.callTool({ name, arguments: args });
            assert.equal(Boolean(isError), content[0].text.includes("Writgate"));
            seen.push(content[0].text);
          }
          return seen;
        });
    });

    it(`counts a resource as untrusted at the ${side} of SDK ${version}`, async () => {
      const mail = newMail(z);
      const client = await start({ name: "mail", kernel }, mail);
      await kernel.run(PROMPT, async () => {
        await client.readResource({ uri: "note://1" });
        for (const [name, args] of [TO_EVE, TO_BOB])
          await client.callTool({ name, arguments: args });
      });
      assert.deepEqual(mail.sent, ["bob@example.org"]);
    });
  }
}
