// The server that the conformance suite expects. It serves stdio, or with `http` a loopback port.

import { randomUUID } from "node:crypto";
import type { AddressInfo } from "node:net";
import { type IncomingMessage, createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import type { RequestHandlerExtra } from "@modelcontextprotocol/sdk/shared/protocol.js";
import * as mcp from "@modelcontextprotocol/sdk/types.js";

type Extra = RequestHandlerExtra<mcp.ServerRequest, mcp.ServerNotification>;
type Tool = (
  args: Record<string, unknown>,
  extra: Extra,
) => mcp.ContentBlock[] | Promise<mcp.ContentBlock[]>;

const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg==";
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAAB9AAACABAAZGF0YQIAAAA=";
const image: mcp.ContentBlock = { type: "image", mimeType: "image/png", data: PNG };
const text = (words: string): mcp.ContentBlock => ({ type: "text", text: words });
const embedded = (uri: string): mcp.ContentBlock => ({
  type: "resource",
  resource: { uri, mimeType: "text/plain", text: "Embedded." },
});
const titled = ["a", "b"].map((name) => ({ const: name, title: name.toUpperCase() }));

async function elicit(
  extra: Extra,
  message: string,
  properties: object,
): Promise<mcp.ContentBlock[]> {
  const params = { message, requestedSchema: { type: "object", properties } };
  const request = { method: "elicitation/create", params } as mcp.ServerRequest;
  return [
    text(
      `User response: ${JSON.stringify(await extra.sendRequest(request, mcp.ElicitResultSchema))}`,
    ),
  ];
}

async function notify(
  extra: Extra,
  each: (step: number) => mcp.ServerNotification,
): Promise<mcp.ContentBlock[]> {
  for (const step of [0, 50, 100]) {
    await extra.sendNotification(each(step));
    await sleep(50);
  }
  return [text("Done.")];
}

const tools: Record<string, Tool> = {
  test_simple_text: () => [text("This is a simple text response for testing.")],
  test_image_content: () => [image],
  test_audio_content: () => [{ type: "audio", mimeType: "audio/wav", data: WAV }],
  test_embedded_resource: () => [embedded("test://embedded-resource")],
  test_multiple_content_types: () => [text("Several:"), image, embedded("test://mixed")],
  test_error_handling: () => [text("This tool intentionally returns an error for testing")],
  test_tool_with_logging: (_, extra) =>
    notify(extra, (step) => ({
      method: "notifications/message",
      params: { level: "info", data: `At ${step}` },
    })),
  test_tool_with_progress: (_, extra) =>
    notify(extra, (progress) => ({
      method: "notifications/progress",
      params: { progressToken: extra._meta?.progressToken ?? 0, progress, total: 100 },
    })),
  test_sampling: async ({ prompt }, extra) => {
    const messages = [
      { role: "user" as const, content: { type: "text" as const, text: String(prompt) } },
    ];
    const request = {
      method: "sampling/createMessage" as const,
      params: { messages, maxTokens: 100 },
    };
    return [
      text(
        `LLM response: ${JSON.stringify(await extra.sendRequest(request, mcp.CreateMessageResultSchema))}`,
      ),
    ];
  },
  test_elicitation: ({ message }, extra) =>
    elicit(extra, String(message), { username: { type: "string" }, email: { type: "string" } }),
  test_elicitation_sep1034_defaults: (_, extra) =>
    elicit(extra, "Defaults", {
      name: { type: "string", default: "John Doe" },
      age: { type: "integer", default: 30 },
      score: { type: "number", default: 95.5 },
      status: { type: "string", enum: ["active", "inactive", "pending"], default: "active" },
      verified: { type: "boolean", default: true },
    }),
  test_elicitation_sep1330_enums: (_, extra) =>
    elicit(extra, "Enums", {
      untitledSingle: { type: "string", enum: ["a", "b"] },
      titledSingle: { type: "string", oneOf: titled },
      legacyEnum: { type: "string", enum: ["a", "b"], enumNames: ["A", "B"] },
      untitledMulti: { type: "array", items: { type: "string", enum: ["a", "b"] } },
      titledMulti: { type: "array", items: { anyOf: titled } },
    }),
};

const prompts: Record<string, (args: Record<string, string>) => mcp.ContentBlock[]> = {
  test_simple_prompt: () => [text("This is a simple prompt for testing.")],
  test_prompt_with_arguments: ({ arg1, arg2 }) => [
    text(`Prompt with arguments: arg1='${arg1}', arg2='${arg2}'`),
  ],
  test_prompt_with_embedded_resource: ({ resourceUri }) => [
    embedded(resourceUri),
    text("Process it."),
  ],
  test_prompt_with_image: () => [image, text("Analyze it.")],
};

function fixture(): Server {
  const capabilities = {
    tools: {},
    prompts: {},
    resources: { subscribe: true },
    logging: {},
    completions: {},
  };
  const server = new Server({ name: "fixture", version: "1" }, { capabilities });
  const described = (name: string): { name: string; description: string } => ({
    name,
    description: name,
  });
  server.setRequestHandler(mcp.ListToolsRequestSchema, () => ({
    tools: Object.keys(tools).map((name) => ({
      ...described(name),
      inputSchema: { type: "object" as const },
    })),
  }));
  server.setRequestHandler(mcp.CallToolRequestSchema, async ({ params }, extra) => ({
    content: await tools[params.name](params.arguments ?? {}, extra),
    isError: params.name === "test_error_handling",
  }));
  server.setRequestHandler(mcp.ListPromptsRequestSchema, () => ({
    prompts: Object.keys(prompts).map(described),
  }));
  server.setRequestHandler(mcp.GetPromptRequestSchema, ({ params }) => ({
    messages: prompts[params.name](params.arguments ?? {}).map((content) => ({
      role: "user" as const,
      content,
    })),
  }));
  server.setRequestHandler(mcp.ListResourcesRequestSchema, () => ({
    resources: ["test://static-text", "test://static-binary"].map((uri) => ({
      ...described(uri),
      uri,
    })),
  }));
  server.setRequestHandler(mcp.ReadResourceRequestSchema, ({ params: { uri } }) => ({
    contents: [
      uri.endsWith("binary")
        ? { uri, mimeType: "image/png", blob: PNG }
        : { uri, mimeType: "text/plain", text: `Data of ${uri}` },
    ],
  }));
  server.setRequestHandler(mcp.SubscribeRequestSchema, () => ({}));
  server.setRequestHandler(mcp.UnsubscribeRequestSchema, () => ({}));
  server.setRequestHandler(mcp.CompleteRequestSchema, () => ({
    completion: { values: ["paris"] },
  }));
  return server;
}

function isLocal({ headers }: IncomingMessage): boolean {
  const urls = [`http://${headers.host}`, headers.origin ?? "http://localhost"];
  return urls.every((url) => ["localhost", "127.0.0.1"].includes(new URL(url).hostname));
}

if (process.argv[2] === "http") {
  const sessions = new Map<unknown, StreamableHTTPServerTransport>();
  const open = async (): Promise<StreamableHTTPServerTransport> => {
    const transport: StreamableHTTPServerTransport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await fixture().connect(transport);
    return transport;
  };
  const http = createServer(async (request, response) => {
    if (!isLocal(request)) return void response.writeHead(403).end();
    const transport = sessions.get(request.headers["mcp-session-id"]) ?? (await open());
    await transport.handleRequest(request, response);
  });
  http.listen(0, "127.0.0.1", () => {
    console.log(
      JSON.stringify({ url: `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp` }),
    );
  });
} else {
  await fixture().connect(new StdioServerTransport());
}
