// Runs the MCP conformance suite on a server directly and through the proxy, and compares.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";

import { Machine, writgate } from "./machine.js";

const SUITE = resolve("node_modules/.bin/conformance");
const FIXTURE = resolve("dist/fixture.js");
const SCENARIOS = 30;

/** The status of each check, by scenario. */
function results(machine: Machine, name: string, url: string): Record<string, string[]> {
  const output = join(machine.top, name);
  spawnSync(SUITE, ["server", "--url", url, "--output-dir", output], {
    cwd: machine.top,
    timeout: 600_000,
  });
  const entries = readdirSync(output).map((folder): [string, string[]] => {
    const checks = JSON.parse(readFileSync(join(output, folder, "checks.json"), "utf8")) as {
      id: string;
      status: string;
    }[];
    return [folder.replace(/-\d{4}-.*/, ""), checks.map((check) => `${check.id} ${check.status}`)];
  });
  return Object.fromEntries(entries);
}

const machine = new Machine();
try {
  const policy = machine.write(
    "open.yaml",
    "rules: [{id: all, match: {toolClass: mcp}, decision: allow}]",
  );
  const proxy = (...server: string[]): Promise<string> =>
    machine.listen(writgate, "mcp", "--policy", policy, "--listen", "0", "--json", ...server);
  const url = await machine.listen(process.execPath, FIXTURE, "http");
  const direct = results(machine, "direct", url);
  const checks = Object.values(direct).flat();
  assert.equal(Object.keys(direct).length, SCENARIOS);
  assert.deepEqual(
    checks.filter((check) => !check.endsWith("SUCCESS")),
    [],
  );
  assert.deepEqual(results(machine, "remote", await proxy("--url", url)), direct);

  // A stdio server's lone answer goes out as JSON, which the suite notes and accepts.
  const local = results(machine, "local", await proxy("--", process.execPath, FIXTURE));
  const noted = (check: string): string =>
    check.replace("streams-functional INFO", "streams-functional SUCCESS");
  assert.deepEqual(Object.values(local).flat().map(noted), checks);
  console.log(
    `ok  conformance: ${SCENARIOS} scenarios, ${checks.length} checks, direct and proxied`,
  );
} finally {
  await machine.close();
}
