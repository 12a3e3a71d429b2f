import { api, fetchText } from "./api.js";
import { button, confirmed, errorLine, facts, faint, h, labelTags, redraw, tag, title, when } from "./dom.js";
import { tally } from "./runs.js";

/**
 * @import { Label, Run, View } from "./api.js"
 * @typedef {{seq: number, at: string, verdict?: string, title: string, reason?: string,
 *   notes?: string[], labels?: Label[], stopped?: string, damage?: string}} Moment
 */

/** How many records are shown at first, and the most. */
const [FIRST, MOST] = [200, 5000];
/** The picture reads the whole run, so a busy one is drawn at most this often. */
const REDRAW_MS = 10_000;

/** Each order, the statuses that it can follow, and what it does. @type {[string, string[], string][]} */
const ORDERS = [
  ["Quarantine", ["active"], "It may still read local data that is no secret, and nothing else, for good."],
  ["Halt", ["active", "quarantined"], "Every further call of this run is denied, for good."],
  ["End", ["active", "quarantined", "halted"], "It is over. If it was a standing run, its principal gets a clean one."],
];

/** @param {string} id @returns {View} */
export function run(id) {
  const path = `/v1/runs/${encodeURIComponent(id)}`;
  const [summary, orders, errors] = [h("div", { class: "stack" }), h("div", { class: "row" }), errorLine()];
  const timeline = h("ol", { class: "lines timeline" });
  const picture = h("img", { alt: "What the run read, and the calls that followed. The timeline says the same in words." });
  let [span, drawnAt, drawnTo] = [FIRST, 0, -1];

  async function refresh() {
    /** @type {[Run, {moments: Moment[]}]} */
    const [state, { moments }] = await Promise.all([api(path), api(`${path}/timeline?last=${span}`)]);
    redraw(summary, state, () => [describe(state)]);
    redraw(orders, state.status, () => ORDERS.filter(([, after]) => after.includes(state.status)).map(order));
    redraw(timeline, moments, () => moments.map(line));
    earlier.hidden = span >= MOST || moments[0]?.seq === 0;

    const last = moments.at(-1)?.seq ?? 0;
    if (last !== drawnTo && (last < FIRST || Date.now() - drawnAt > REDRAW_MS)) {
      const svg = await fetchText(`${path}/flow`);
      URL.revokeObjectURL(picture.src);
      // As an image, it can run and load nothing, whatever is in it.
      picture.src = URL.createObjectURL(new Blob([svg], { type: "image/svg+xml" }));
      [drawnAt, drawnTo] = [Date.now(), last];
    }
  }
  /** @param {(typeof ORDERS)[number]} chosen */
  function order([verb, , consequence]) {
    return button(verb, "danger", errors, async () => {
      const said = await confirmed(`${verb} this run`, consequence);
      if (!said) return;
      await api(`${path}/${verb.toLowerCase()}`, said);
      await refresh();
      heading.focus();
    });
  }
  const earlier = button("Show earlier", "", errors, () => {
    span = Math.min(MOST, span * 5);
    return refresh();
  });
  earlier.hidden = true;

  const heading = title(id);
  const flow = h("div", { class: "flow", tabindex: "0", role: "group", "aria-label": "Flow picture" }, picture);
  const node = h("div", { class: "stack" },
    h("div", { class: "row spread" }, heading, orders),
    errors,
    summary,
    h("section", { class: "card stack" }, h("h2", {}, "Flow"), flow),
    h("section", { class: "card" }, h("div", { class: "row spread" }, h("h2", {}, "Timeline"), earlier), timeline),
  );
  return { node, refresh };
}

/** @param {Run} state */
function describe(state) {
  return h("div", { class: "card" }, facts([
    ["Status", tag(state.status)],
    ["Quarantined as", state.quarantine?.reason],
    ["Principal", state.principalId],
    ["Opened", when(state.openedAt)],
    ["Calls", tally(state)],
    ["Has read", labelTags(state.labels)],
  ]));
}

/** @param {Moment} moment */
function line(moment) {
  const details = [moment.verdict !== "allow" && moment.reason, ...(moment.notes ?? [])];
  return h("li", {},
    faint(`${moment.seq}`),
    faint(when(moment.at)),
    moment.verdict ? tag(moment.verdict) : h("span", {}),
    h("div", {},
      h("p", {}, h("bdi", {}, moment.title), " ", moment.stopped && tag(moment.stopped)),
      ...details.map((text) => text && faint(text)),
      moment.damage && h("p", { class: "error" }, moment.damage),
      labelTags(moment.labels ?? []),
    ),
  );
}
