import { api } from "./api.js";
import { button, confirmed, errorLine, facts, faint, fill, h, redraw, tag, title, when } from "./dom.js";

/**
 * @import { Epoch, View } from "./api.js"
 * @typedef {{name: string, loadedAt: string, observes: boolean, reloadError?: string}} Policy
 * @typedef {{intact: boolean, summary: string,
 *   findings: {run: string | null, seq: number | null, message: string}[]}} Integrity
 */

/** @returns {View} */
export function kernel() {
  const parts = [ledger(), policy(), halt()];
  return {
    node: h("div", { class: "stack" }, title("Kernel"), ...parts.map((part) => part.node)),
    refresh: async () => void (await Promise.all(parts.map((part) => part.refresh()))),
  };
}

/** @param {string} name @param {Node} action @param {Node[]} rest */
function section(name, action, ...rest) {
  return h("section", { class: "card stack" }, h("div", { class: "row spread" }, h("h2", {}, name), action), ...rest);
}

/** A check reads every record, so it is made only when asked for. @returns {View} */
function ledger() {
  const errors = errorLine();
  const result = h("div", { class: "stack", role: "status" }, faint("Checks every record against its hash and the signed checkpoints."));
  const verify = button("Verify", "", errors, async () => {
    fill(result, faint("Reading the ledger…"));
    /** @type {Integrity} */
    let report;
    try {
      report = await api("/v1/ledger/integrity");
    } finally {
      fill(result);
    }
    const place = (/** @type {Integrity["findings"][number]} */ { run, seq }) =>
      [run, seq !== null && `record ${seq}`].filter(Boolean).join(", ") || "ledger";
    fill(result,
      h("div", { class: "row" }, tag(report.intact ? "verified" : "broken"), faint("at ", when(new Date().toISOString()))),
      h("p", {}, report.summary),
      ...report.findings.map((finding) => h("p", { class: "error" }, `${place(finding)}: ${finding.message}`)),
    );
  });
  return { node: section("Ledger", verify, result, errors), refresh: async () => {} };
}

/** @returns {View} */
function policy() {
  const [shown, errors] = [h("div", { class: "stack" }), errorLine()];
  async function refresh() {
    /** @type {Policy} */
    const now = await api("/v1/policy");
    redraw(shown, now, () => [
      facts([["In force", now.name], ["Loaded", when(now.loadedAt)]]),
      now.observes && h("p", { class: "why" }, "Observe mode: calls are recorded, and none is stopped."),
      now.reloadError && h("p", { class: "why" }, `The last reload failed: ${now.reloadError}`),
    ]);
  }
  const reload = button("Reload", "", errors, async () => {
    await api("/v1/policy/reload", {}).catch((error) => {
      // A reload that was tried and failed is shown with the policy.
      if (error.status !== 422) throw error;
    });
    await refresh();
  });
  return { node: section("Policy", reload, shown, errors), refresh };
}

/** @returns {View} */
function halt() {
  const [action, shown, errors] = [h("div", {}), h("div", { class: "stack" }), errorLine()];
  /** @param {string} verb @param {string} path @param {string} consequence */
  const order = (verb, path, consequence) =>
    button(verb, "danger", errors, async () => {
      const said = await confirmed(verb, consequence);
      if (!said) return;
      await api(path, said);
      await refresh();
      action.querySelector("button")?.focus();
    });
  async function refresh() {
    /** @type {Epoch} */
    const epoch = await api("/v1/halt");
    redraw(action, epoch.halted, () => [
      epoch.halted
        ? order("Open a new epoch", "/v1/epochs", "New runs may open again. Those that were halted stay halted.")
        : order("Halt everything", "/v1/halt", "Every run on this ledger is halted for good, and none can open."),
    ]);
    redraw(shown, epoch, () => [
      facts([["Status", tag(epoch.halted ? "halted" : "active")], ["By", epoch.by], ["Reason", epoch.reason]]),
    ]);
  }
  return { node: section("All runs", action, shown, errors), refresh };
}
