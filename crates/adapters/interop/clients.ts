// The official TypeScript clients, through the proxy, with the real filesystem and Git servers.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { resolve } from "node:path";

import * as v2 from "@modelcontextprotocol/client";
import * as v2Stdio from "@modelcontextprotocol/client/stdio";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { StreamableHTTPClientTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

import { Machine, writgate } from "./machine.js";

const FILESYSTEM = resolve("node_modules/.bin/mcp-server-filesystem");
const GIT = resolve("venv/bin/mcp-server-git");
const INFO = { name: "interop", version: "1" };
const CAPABILITIES = { capabilities: { elicitation: { form: {} } } };

interface Connected {
  listTools(): Promise<{ tools: { name: string }[] }>;
  callTool(call: {
    name: string;
    arguments: Record<string, unknown>;
  }): Promise<Record<string, unknown>>;
  close(): Promise<void>;
}

type Target = URL | { command: string; args: string[]; cwd: string; env: Record<string, string> };
type Connect = (target: Target, approve: () => { action: "accept" }) => Promise<Connected>;

const legacy: Connect = async (target, approve) => {
  const client = new Client(INFO, CAPABILITIES);
  client.setRequestHandler(ElicitRequestSchema, approve);
  await client.connect(
    target instanceof URL
      ? new StreamableHTTPClientTransport(target)
      : new StdioClientTransport(target),
  );
  return client;
};

const negotiating: Connect = async (target, approve) => {
  const client = new v2.Client(INFO, { ...CAPABILITIES, versionNegotiation: { mode: "auto" } });
  client.setRequestHandler("elicitation/create", approve);
  await client.connect(
    target instanceof URL
      ? new v2.StreamableHTTPClientTransport(target)
      : new v2Stdio.StdioClientTransport(target),
  );
  return client;
};

async function exercise(connect: Connect, overHttp: boolean): Promise<void> {
  const machine = new Machine();
  let asked = 0;
  const open = async (...server: string[]): Promise<Connected> => {
    const target = overHttp
      ? new URL(await machine.listen(writgate, "mcp", "--listen", "0", "--json", "--", ...server))
      : {
          command: writgate,
          args: ["mcp", "--", ...server],
          cwd: machine.workspace,
          env: machine.env,
        };
    return connect(target, () => {
      asked += 1;
      return { action: "accept" };
    });
  };
  const call = async (
    client: Connected,
    name: string,
    args: Record<string, unknown>,
  ): Promise<string> => {
    const result = await client.callTool({ name, arguments: args });
    assert.ok(!result.isError, `${name}: ${JSON.stringify(result)}`);
    return JSON.stringify(result);
  };
  const clients: Connected[] = [];
  try {
    const path = machine.write("app.ini", "password=FAKE-pw-123\nport=1\n");
    const image = Buffer.alloc(1 << 20, "\x89PNG\xff", "latin1");
    machine.write("logo.png", image);
    machine.write("long.txt", "a line of text\n".repeat(100_000));
    machine.write(".env", "COLOUR=blue\n");
    machine.run("git", "init", "-q");

    const files = await open(FILESYSTEM, machine.workspace);
    clients.push(files);
    assert.equal((await files.listTools()).tools.length, 14);
    const read = await files.callTool({ name: "read_text_file", arguments: { path } });
    const shown = (read.structuredContent as { content: string }).content;
    assert.ok(!JSON.stringify(read).includes("FAKE-pw"));
    await call(files, "write_file", { path, content: shown.replace("port=1", "port=2") });
    const edit = { oldText: "port=2", newText: "port=3" };
    assert.ok(!(await call(files, "edit_file", { path, edits: [edit] })).includes("FAKE-pw"));
    assert.equal(readFileSync(path, "utf8"), "password=FAKE-pw-123\nport=3\n");
    assert.ok(
      (await call(files, "read_media_file", { path: "logo.png" })).includes(
        image.toString("base64"),
      ),
    );
    assert.ok((await call(files, "read_text_file", { path: "long.txt" })).length > 3_000_000);
    await call(files, "create_directory", { path: "docs/" });
    await call(files, "move_file", { source: "long.txt", destination: "docs/long.txt" });
    assert.match(await call(files, "directory_tree", { path: "." }), /long\.txt/);
    const key = await files.callTool({
      name: "read_text_file",
      arguments: { path: "~/.ssh/id_rsa" },
    });
    assert.match(JSON.stringify(key), /Writgate denied/);

    const git = await open(GIT, "--repository", machine.workspace);
    clients.push(git);
    const repo = { repo_path: machine.workspace };
    assert.equal((await git.listTools()).tools.length, 12);
    await call(git, "git_add", { ...repo, files: ["app.ini"] });
    await call(git, "git_commit", { ...repo, message: "Change the port" });
    assert.match(await call(git, "git_log", repo), /Change the port/);
    assert.equal(asked, 0);
    await call(git, "git_add", { ...repo, files: [".env"] });
    assert.match(await call(files, "read_text_file", { path: ".env" }), /blue/);
    assert.equal(asked, 2);
    assert.equal(
      (JSON.parse(machine.run(writgate, "runs", "list", "--json")) as unknown[]).length,
      1,
    );
  } finally {
    await Promise.all(clients.map((client) => client.close()));
    await machine.close();
  }
}

for (const [name, connect] of [
  ["sdk 1", legacy],
  ["client 2", negotiating],
] as const) {
  for (const overHttp of [false, true]) {
    await exercise(connect, overHttp);
    console.log(`ok  TypeScript ${name} over ${overHttp ? "HTTP" : "stdio"}`);
  }
}
