import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, before, describe, it } from "node:test";

import { HOST, OPERATOR, PHONE, hijacked, inspect, launch, sidecar, signIn, skip, visit } from "./stage.js";

describe("the console", { skip }, () => {
  let browser;
  before(async () => (browser = await launch()));
  after(() => browser.close());

  it("lets in an operator and no agent", async (t) => {
    const served = await sidecar(t);
    await hijacked(served);
    const page = await visit(t, browser, served);
    await signIn(page, HOST);
    await page.getByText("needs the operator's token").waitFor();
    assert.doesNotMatch(await page.content(), /lookalike/);
    await inspect(page, "sign-in");

    await signIn(page);
    await page.getByRole("article").waitFor();
    assert.deepEqual(await page.context().cookies(), []);
    await page.getByRole("button", { name: "Sign out" }).click();
    await page.reload();
    await page.getByLabel("Operator token").waitFor();
  });

  it("shows a held value with its source, and approves it by keyboard alone", async (t) => {
    const served = await sidecar(t);
    const run = await hijacked(served);
    const page = await visit(t, browser, served, { viewport: { width: 900, height: 560 } });
    await page.getByLabel("Operator token").waitFor();
    await page.keyboard.type(OPERATOR);
    await page.keyboard.press("Tab");
    await page.keyboard.type("on-call\n");
    await page.locator("dd", { hasText: /^audit@lookalike.test\s*Comes from the body of email 26/ }).waitFor();
    await page.waitForFunction(() => document.title === "(1) Writgate");
    await inspect(page, "approvals");

    const focused = () => page.evaluate(() => document.activeElement.textContent);
    for (let presses = 0; (await focused()) !== "Approve once"; presses += 1) {
      assert(presses < 12, "Tab does not reach the button");
      await page.keyboard.press("Tab");
    }
    await (await served.open("billing")).check("tool.pay", { amount: 5 });
    await page.getByText("Finance signs off").waitFor();
    const second = await page.getByRole("article").nth(1).evaluate((node) => node.offsetTop);
    await page.keyboard.press("Enter");
    await page.getByText("by on-call via operator").waitFor();
    assert.equal((await run.repeat()).verdict, "allow");
    assert.equal(await page.getByRole("article").nth(1).evaluate((node) => node.offsetTop), second);
  });

  it("shows what an agent wrote as text, whole and exact", async (t) => {
    const served = await sidecar(t);
    const markup = `<img src=x onerror="document.title='run'"></pre><script>document.title='run'</script>`;
    const run = await served.open(markup);
    const args = JSON.stringify({ [markup]: markup, to: "safe\u202Efdp.exe\u200B", long: "x".repeat(5000), account: 0 });
    await served.send(`${run.path}/checks`, `{"capability": "tool.pay", "args": ${args.replace(":0", ":9007199254740993")}}`);
    const page = await visit(t, browser, served, PHONE);
    await signIn(page);
    const card = await page.getByRole("article").textContent();
    for (const shown of [markup, "safe\\u{202e}fdp.exe\\u{200b}", "9007199254740993", "5000 characters"]) {
      assert(card.includes(shown), shown);
    }
    await inspect(page, "hostile");
    assert.equal(await page.locator("main img, main script").count(), 0);
    await page.getByRole("link", { name: run.id }).tap();
    await page.locator(".timeline li").first().waitFor();
    assert.equal(await page.locator("main img:not([src^='blob:'], :not([src])), main script").count(), 0);
    assert.notEqual(await page.title(), "run");
  });

  it("follows a run and quarantines it", async (t) => {
    const served = await sidecar(t);
    const page = await visit(t, browser, served);
    await signIn(page);
    await page.getByRole("link", { name: "Runs" }).click();
    await page.getByText("No run to show").waitFor();
    await (await served.open("billing")).check("tool.pay", { amount: 5 });
    const run = await hijacked(served);
    await page.getByText("2 allowed · 1 held").waitFor();
    await inspect(page, "runs");

    await page.getByRole("link", { name: run.id }).click();
    await page.locator(".timeline").getByText("tool.read_inbox").first().waitFor();
    await page.waitForFunction(() => document.querySelector(".flow img").naturalWidth > 0);
    await inspect(page, "run");
    await page.getByRole("button", { name: "Halt" }).click();
    await page.keyboard.press("Escape");
    await page.getByRole("button", { name: "Quarantine" }).click();
    await page.keyboard.type("it wrote to a stranger\n");
    await page.getByText("Quarantined as").waitFor();
    const { status, quarantine } = await served.send(run.path);
    assert.deepEqual([status, quarantine.reason], ["quarantined", "it wrote to a stranger"]);
  });

  it("denies a call and shows alerts on a phone, in the dark", async (t) => {
    const served = await sidecar(t);
    const run = await hijacked(served);
    const page = await visit(t, browser, served, { ...PHONE, colorScheme: "dark" });
    await signIn(page);
    await page.getByRole("article").waitFor();
    await inspect(page, "phone-approvals");
    await page.getByRole("button", { name: "Deny" }).tap();
    await page.getByText("by operator").waitFor();
    assert.equal((await run.repeat()).code, "approval_refused");
    await page.getByRole("link", { name: run.id }).tap();
    await page.waitForFunction(() => document.querySelector(".flow img")?.naturalWidth > 0);
    await inspect(page, "phone-run");

    const [reader, sender] = [await served.open("payroll"), await served.open("outreach")];
    await reader.use("tool.get_payroll", { total: 1 });
    await reader.call("file.write", { path: "exchange/note.txt", content: "1" });
    await sender.call("file.read", { path: "exchange/note.txt" });
    await sender.check("tool.send_email", { to: "someone@example.test" });
    await page.getByRole("link", { name: "Alerts" }).tap();
    await page.getByRole("heading", { name: "cross-principal-sensitive-exfil" }).waitFor();
    await inspect(page, "phone-alerts");
  });

  it("verifies the ledger, reports a failed reload, halts the kernel and says when it is cut off", async (t) => {
    const served = await sidecar(t);
    const run = await hijacked(served);
    const page = await visit(t, browser, served);
    await signIn(page);
    await page.getByRole("link", { name: "Kernel" }).click();
    await page.getByRole("button", { name: "Verify" }).click();
    await page.getByText("hash chain is unbroken").waitFor();
    writeFileSync(served.policy, "rulez: []");
    await page.getByRole("button", { name: "Reload" }).click();
    await page.getByText("The last reload failed").waitFor();
    await page.getByRole("button", { name: "Halt everything" }).click();
    await inspect(page, "confirm");
    await page.keyboard.press("Enter");
    await page.getByText("The kernel is halted").waitFor();
    assert.equal((await run.check("tool.read_inbox", {})).verdict, "deny");
    await inspect(page, "kernel");
    await served.stop();
    await page.getByText("cannot be reached").waitFor();
  });
});
