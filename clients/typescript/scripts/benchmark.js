// Prints what a protected call costs, beside the two bare HTTP requests that it stands for.

import assert from "node:assert/strict";
import { mkdtempSync, rmSync } from "node:fs";
import http from "node:http";
import { tmpdir } from "node:os";
import path from "node:path";
import { createKernel, protectTools } from "writgate";

const [CALLS, WARM_UP] = [2500, 500];

process.env.WRITGATE_HOME = mkdtempSync(path.join(tmpdir(), "writgate-"));
const kernel = createKernel({ preset: "safe" });
const { url, token } = await kernel.link.endpoint;
const run = `${url.origin}/v1/runs/${(await kernel.open()).id}`;
const agent = new http.Agent({ keepAlive: true });
const options = { agent, method: "POST", headers: { authorization: `Bearer ${token}` } };

function post(to, body) {
  return new Promise((resolve, reject) => {
    const read = (response) => {
      let text = "";
      response.on("data", (chunk) => (text += chunk)).on("end", () => resolve(JSON.parse(text)));
    };
    http.request(to, options, read).on("error", reject).end(JSON.stringify(body));
  });
}

const get_order = (number) => ({ number, status: "shipped" });
const ways = {
  async bare(number) {
    const { callId } = await post(`${run}/checks`, {
      capability: "tool.get_order",
      args: { number },
    });
    return (await post(`${run}/calls/${callId}/result`, { result: get_order(number) })).frame
      .content;
  },
  guarded: protectTools({ get_order }).get_order,
};

// They take turns call by call, so that a change in the machine's load hits both alike.
const times = { bare: [], guarded: [] };
for (let number = 0; number < CALLS; number++) {
  for (const [name, way] of Object.entries(ways)) {
    const start = performance.now();
    const result = await way(number);
    times[name].push(1000 * (performance.now() - start));
    assert.deepEqual(result, get_order(number));
  }
}
const median = (all) => all.slice(WARM_UP).sort((a, b) => a - b)[(CALLS - WARM_UP) / 2];
const [bare, guarded] = [median(times.bare), median(times.guarded)];
console.log(`two bare requests ${bare.toFixed(0).padStart(6)} us (median)`);
console.log(
  `protected call    ${guarded.toFixed(0).padStart(6)} us, ratio ${(guarded / bare).toFixed(2)}`,
);

await kernel.close();
rmSync(process.env.WRITGATE_HOME, { recursive: true });
