import { api, session } from "./api.js";
import { button, errorLine, facts, faint, fill, h, labelTags, redraw, runLink, tag, title, when } from "./dom.js";

/** @import { Held, Source, View } from "./api.js" */

const PAGE = 50;

/**
 * A card stays where it is once it is settled, and new ones come last, so that no other call can
 * slide under a finger that is about to approve.
 * @returns {View}
 */
export function approvals() {
  /** @type {Map<string, ReturnType<typeof card>>} */
  const cards = new Map();
  const [list, note] = [h("div", { class: "stack" }), h("div", { class: "stack" })];
  return {
    node: h("div", { class: "stack" }, title("Approvals"), list, note),
    async refresh() {
      /** @type {{approvals: Held[], total: number}} */
      const { approvals: waiting, total } = await api(`/v1/approvals?limit=${PAGE}`);
      for (const held of waiting.filter(({ approvalId }) => !cards.has(approvalId))) {
        const made = card(held);
        cards.set(held.approvalId, made);
        list.append(made.node);
      }
      redraw(note, total, () => [
        total === 0 && h("p", { class: "card empty" }, "No call is waiting."),
        total > PAGE && faint(`${total - PAGE} more will follow as these are answered.`),
      ]);
      const gone = [...cards].filter(([id]) => !waiting.some(({ approvalId }) => approvalId === id));
      await Promise.all(gone.map(([, { lookUp }]) => lookUp()));
    },
  };
}

/** @param {Held} held */
function card(held) {
  const path = `/v1/approvals/${held.approvalId}`;
  const errors = errorLine();
  const actions = h("div", { class: "row answer", tabindex: "-1" });
  let settled = false;

  /** @param {{state: string, answeredBy?: string}} outcome */
  function settle({ state, answeredBy }) {
    if (settled || state === "pending") return;
    settled = true;
    if (actions.contains(document.activeElement)) actions.focus();
    actions.style.minHeight = `${actions.offsetHeight}px`;
    node.classList.add("settled");
    fill(actions, tag(state === "used" ? "approved" : state), answeredBy && faint("by ", h("bdi", {}, answeredBy)));
  }
  /** @param {string} text @param {string} style @param {object} answer */
  const answering = (text, style, answer) =>
    button(text, style, errors, async () => settle(await api(path, { ...answer, by: session.name() })));
  fill(actions,
    answering("Approve once", "primary", { approve: true }),
    answering("Approve for this run", "", { approve: true, scope: "run" }),
    answering("Deny", "danger", { approve: false }),
  );

  const names = new Set([...Object.keys(held.args), ...held.sources.map(({ argument }) => argument)]);
  /** @type {[string, Node][]} */
  const values = [...names].map((name) => [name, argument(held, name)]);
  const node = h("article", { class: "card stack", "aria-labelledby": held.approvalId },
    h("div", { class: "row spread" },
      h("h2", { id: held.approvalId }, h("bdi", {}, held.principalId), " wants ", h("code", {}, held.capability)),
      faint(runLink(held.runId), " · lapses at ", when(held.expiresAt)),
    ),
    h("p", { class: "why" }, held.reason),
    facts(values),
    // A list of its own, so that an argument cannot pose as one of these.
    h("div", { class: "faint" }, facts([
      ["Touches", held.touches.join(", ")],
      ["The run has read", labelTags(held.labels ?? [])],
    ])),
    actions,
    errors,
  );
  return { node, lookUp: async () => settled || settle(await api(path)) };
}

/** An argument in full, and where its doubtful values came from. @param {Held} held @param {string} name */
function argument(held, name) {
  const value = Object.hasOwn(held.args, name) ? held.args[name] : undefined;
  const flat = JSON.stringify(value) ?? "";
  const text = typeof value === "string" ? value : flat.length > 80 ? JSON.stringify(value, null, 2) : flat;
  const sources = held.sources.filter((source) => source.argument === name);
  const lines = text.split("\n").length;
  return h("div", {},
    value !== undefined && h("pre", { class: sources.length ? "doubted" : "", tabindex: "0" }, text),
    (lines > 3 || text.length > 200) && faint(`${lines} ${lines === 1 ? "line" : "lines"}, ${text.length} characters`),
    ...sources.map((found) => source(found, text)),
  );
}

/** @param {Source} found @param {string} whole The argument that holds it. */
function source({ value, origin }, whole) {
  const isWhole = !value || value === whole;
  return h("p", { class: "source" },
    !isWhole && h("code", {}, h("bdi", {}, value.length > 120 ? `${value.slice(0, 120)}…` : value)),
    isWhole ? "Comes from " : " comes from ",
    origin ? h("strong", {}, h("bdi", {}, origin)) : "neither the user nor a trusted field",
  );
}
