// Builds the page. Agents write much of it, so every string becomes text and nothing else.

/** @typedef {Node | string | false | null | undefined} Child */

/** Characters that are invisible, or that move or reorder their neighbours. */
const ACTIVE = /((?![\n\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}])/gu;
/** Past this many in one text they are still spelt out, but not marked, which would be slow. */
const MARKED = 200;

/** @param {string} character */
const spelt = (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`;

/** @param {Child} child @returns {(Node | string)[]} */
function inert(child) {
  if (typeof child !== "string") return child ? [child] : [];
  const parts = child.split(ACTIVE);
  if (parts.length > 2 * MARKED) return [child.replace(ACTIVE, spelt)];
  return parts.map((part, at) => (at % 2 ? h("span", { class: "hidden-character" }, spelt(part)) : part));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} name
 * @param {Record<string, string>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(name, attributes, ...children) {
  const node = document.createElement(name);
  Object.entries(attributes).forEach(([key, value]) => node.setAttribute(key, value));
  fill(node, ...children);
  return node;
}

/** @param {Element} node @param {Child[]} children */
export function fill(node, ...children) {
  const all = document.createDocumentFragment();
  children.flatMap(inert).forEach((child) => all.append(child));
  node.replaceChildren(all);
}

/** @type {WeakMap<Element, string>} */
const drawn = new WeakMap();

/**
 * Draws only what has changed, so that a refresh takes neither the focus nor a selection.
 * @param {Element} node
 * @param {unknown} data
 * @param {() => Child[]} draw
 */
export function redraw(node, data, draw) {
  const text = JSON.stringify(data);
  if (drawn.get(node) === text) return;
  const focused = node.contains(document.activeElement) && document.activeElement?.getAttribute("href");
  drawn.set(node, text);
  fill(node, ...draw());
  [...node.querySelectorAll("a")].find((link) => link.getAttribute("href") === focused)?.focus();
}

/** @param {string} text */
export const title = (text) => h("h1", { tabindex: "-1" }, text);

/** @param {Child[]} children */
export const faint = (...children) => h("p", { class: "faint" }, ...children);

/** @param {string} run */
export const runLink = (run) => h("a", { href: `#runs/${run}` }, h("code", {}, run));

/** @type {Record<string, string>} */
const TONES = {
  active: "good", allow: "good", approved: "good", verified: "good",
  ask: "wary", quarantined: "wary",
  deny: "bad", denied: "bad", halted: "bad", broken: "bad",
};

/** @param {string} word */
export const tag = (word) => h("span", { class: `tag ${TONES[word] ?? ""}` }, word);

/** @param {import("./api.js").Label[]} labels */
export function labelTags(labels) {
  const read = labels.filter(({ source }) => source !== "model-generated");
  const tags = read.map(({ source, origin, sensitivity }) =>
    h("span", { class: sensitivity ? "tag bad" : "tag" }, `${sensitivity ?? source}: `, h("bdi", {}, origin)),
  );
  return tags.length > 0 && h("div", { class: "row" }, ...tags);
}

/** @param {[string, Child][]} pairs Those with no value are left out. */
export function facts(pairs) {
  const rows = pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : []));
  const list = h("dl", {});
  rows.forEach((row) => list.append(row));
  return list;
}

/** The time of day, with the date unless that is today. @param {string} instant */
export function when(instant) {
  const at = new Date(instant);
  const day = at.toDateString() === new Date().toDateString() ? "" : `${at.toLocaleDateString()} `;
  return h("time", { datetime: instant, title: instant }, day + at.toLocaleTimeString([], { hourCycle: "h23" }));
}

/** @param {unknown} error */
export const message = (error) => (error instanceof Error ? error.message : String(error));

/** Where a failure is told. */
export const errorLine = () => h("p", { class: "error", role: "alert" });

/**
 * A button that does one thing at a time.
 * @param {string} text
 * @param {string} style
 * @param {Element} errors
 * @param {() => Promise<unknown>} act
 */
export function button(text, style, errors, act) {
  const node = h("button", { type: "button", class: style }, text);
  node.addEventListener("click", async () => {
    // Not `disabled`, which would drop the keyboard's focus.
    if (node.ariaDisabled === "true") return;
    node.ariaDisabled = "true";
    fill(errors);
    await act().catch((error) => fill(errors, message(error)));
    node.ariaDisabled = "false";
  });
  return node;
}

/**
 * Asks before something that cannot be undone.
 * @param {string} verb
 * @param {string} consequence
 * @returns {Promise<{reason?: string} | undefined>} Nothing, if the person thought better of it.
 */
export function confirmed(verb, consequence) {
  const reason = h("input", { maxlength: "500", autocomplete: "off" });
  const cancel = h("button", { type: "button" }, "Cancel");
  const form = h("form", { class: "stack" },
    h("h2", { id: "question" }, `${verb}?`),
    h("p", {}, consequence),
    h("label", { class: "field" }, "Reason, for the record", reason),
    h("div", { class: "row" }, h("button", { class: "primary" }, verb), cancel),
  );
  const dialog = h("dialog", { class: "card", "aria-labelledby": "question" }, form);
  cancel.addEventListener("click", () => dialog.close());
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close("yes");
  });
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes" ? { reason: reason.value.trim() || undefined } : undefined);
    });
  });
}
