import { api } from "./api.js";
import { facts, faint, h, redraw, runLink, title, when } from "./dom.js";

/** @typedef {{rule: string, reason: string, principals: string[], runs: string[], at: string}} Alert */

/** @returns {import("./api.js").View} */
export function alerts() {
  const list = h("div", { class: "stack" });
  return {
    node: h("div", { class: "stack" }, title("Alerts"), list),
    async refresh() {
      /** @type {{alerts: Alert[]}} */
      const { alerts: all } = await api("/v1/alerts");
      redraw(list, all, () => [
        ...all.map(card),
        all.length === 0 && h("p", { class: "card empty" }, "No alert in the last week."),
      ]);
    },
  };
}

/** @param {Alert} alert */
function card({ rule, reason, principals, runs, at }) {
  return h("article", { class: "card stack" },
    h("div", { class: "row spread" }, h("h2", {}, rule), faint(when(at))),
    h("p", { class: "why" }, reason),
    facts([
      ["Principals", principals.join(", ")],
      ["Runs", h("div", { class: "row" }, ...runs.map(runLink))],
    ]),
  );
}
