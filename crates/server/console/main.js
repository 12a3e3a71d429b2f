import { alerts } from "./alerts.js";
import { Refused, api, session } from "./api.js";
import { approvals } from "./approvals.js";
import { errorLine, faint, fill, h, message, title } from "./dom.js";
import { kernel } from "./kernel.js";
import { run } from "./run.js";
import { runs } from "./runs.js";

/** @import { Epoch, View } from "./api.js" */

const REFRESH_MS = 2000;
const VIEWS = new Map([["approvals", approvals], ["runs", runs], ["alerts", alerts], ["kernel", kernel]]);

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @type {View | undefined} */
let current;

function show() {
  const signedIn = session.token() !== null;
  part("nav").hidden = part("#sign-out").hidden = !signedIn;
  const [, name = "", id] = /^#(\w*)(?:\/(run_\w+))?/.exec(location.hash) ?? [];
  const section = VIEWS.has(name) ? name : "approvals";
  for (const link of part("nav").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${section}` ? "page" : null;
  }
  current = !signedIn ? undefined : id ? run(id) : VIEWS.get(section)?.();
  fill(part("main"), current?.node ?? signIn());
  part(current ? "h1" : "input").focus();
  announce(0, "");
  if (current) void keepFresh(current);
}

/** @param {View} view */
async function keepFresh(view) {
  while (view === current) {
    try {
      /** @type {[{total: number}, Epoch, void]} */
      const [{ total }, epoch] = await Promise.all([api("/v1/approvals?limit=0"), api("/v1/halt"), view.refresh()]);
      if (view === current) announce(total, epoch.halted ? "The kernel is halted. No call runs." : "");
    } catch (error) {
      if (view !== current) return;
      if (isUnwelcome(error)) return signOut();
      announce(0, `${message(error)} What is shown may be out of date.`);
    }
    await new Promise((wake) => setTimeout(wake, REFRESH_MS));
  }
}

/** @param {number} waiting @param {string} trouble */
function announce(waiting, trouble) {
  document.title = waiting ? `(${waiting}) Writgate` : "Writgate";
  for (const [node, text] of /** @type {const} */ ([[part("#waiting"), waiting ? `${waiting}` : ""], [part("#trouble"), trouble]])) {
    node.hidden = !text;
    if (node.textContent !== text) fill(node, text);
  }
}

/** @param {unknown} error */
const isUnwelcome = (error) => error instanceof Refused && [401, 403].includes(error.status);

function signIn() {
  const token = h("input", { type: "password", required: "", autocomplete: "current-password" });
  const name = h("input", { maxlength: "60", autocomplete: "name" });
  const errors = errorLine();
  const form = h("form", { class: "card stack sign-in" },
    title("Sign in"),
    h("label", { class: "field" }, "Operator token", token),
    faint("The sidecar says where it is when it starts."),
    h("label", { class: "field" }, "Your name, for the record (optional)", name),
    h("button", { class: "primary" }, "Sign in"),
    errors,
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    session.begin(token.value.trim(), name.value.trim());
    try {
      await api("/v1/policy");
      show();
    } catch (error) {
      session.end();
      fill(errors, isUnwelcome(error) ? `Not signed in: ${message(error)}.` : message(error));
    }
  });
  return form;
}

function signOut() {
  session.end();
  show();
}

part("#sign-out").addEventListener("click", signOut);
addEventListener("hashchange", show);
show();
