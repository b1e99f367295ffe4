// Modal forms, and the short message that confirms what one did.

import { byId, h, render } from "./dom.js";
import { button, capitalize } from "./parts.js";

const TOAST_MS = 4000;

let toastTimer;

export function toast(text) {
  const element = byId("toast");
  element.togglePopover(false);
  // Outside an open modal dialog, a screen reader would not announce it.
  (byId("detail").open ? byId("detail") : document.body).append(element);
  element.togglePopover(true);
  render(element, text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => element.togglePopover(false), TOAST_MS);
}

/** Says what a refusal means for the person who met it. */
export function explain(error) {
  if (error.code === "forbidden") return `Not allowed: ${error.message}. Change the token under Settings.`;
  if (error.code === "unauthorized") return "The server did not accept the token.";
  return capitalize(error.message);
}

/** For a refusal that has no form of its own to appear in. */
export function showRefusal(error) {
  openForm({ name: "refusal", title: "That did not work", intro: h("p", explain(error)), action: "Close", dismiss: null, submit() {} });
}

/**
 * Opens a form. A field is { name, label, value, hint, half } with options for
 * a select, rows for a textarea, and any further attributes of its control.
 * submit gets the values and the form. If it throws, the form stays open and
 * shows the error, or the error's content. It may return words of confirmation.
 */
export function openForm({ name, title, intro, fields = [], outro, action, dismiss = "Cancel", danger, compulsory, submit }) {
  if (byId(name)) return;
  const problem = h("div.problem", { role: "alert" });
  const confirm = h(danger ? "button.destructive" : "button.primary", { type: "submit" }, action);
  const form = h("form",
    h("h2", { id: `${name}-heading` }, title),
    h("div.content", intro, fields.length && h("div.fields", fields.map((field) => fieldOf(name, field))), outro),
    problem,
    h("div.buttons", dismiss && button(dismiss, () => dialog.close()), confirm));
  const dialog = h("dialog.form", { id: name, "aria-labelledby": `${name}-heading`, onclose: () => dialog.remove() }, form);
  if (compulsory) dialog.setAttribute("closedby", "none");

  form.onkeydown = (event) => {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    form.requestSubmit();
  };
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true"; // not disabled, which would drop the focus
    render(problem);
    for (const control of form.elements) control.ariaInvalid = null;
    try {
      const confirmation = await submit(Object.fromEntries(new FormData(form)), form);
      dialog.close();
      if (confirmation) toast(confirmation);
    } catch (error) {
      render(problem, error.content ?? explain(error));
      const culprit = form.elements.namedItem(error.field?.replace(/^(add|remove)_|\[.*/g, ""));
      culprit?.setAttribute("aria-invalid", "true");
      culprit?.focus();
    }
    confirm.ariaDisabled = null;
  };
  document.body.append(dialog);
  dialog.showModal();
  form.elements[0].focus(); // or content that scrolls would take it
}

function fieldOf(formName, { label, value = "", hint, half, options, ...attributes }) {
  const id = `${formName}-${attributes.name}`;
  const tag = options ? "select" : attributes.rows ? "textarea" : "input";
  const control = h(tag, { id, autocomplete: "off", "aria-describedby": hint && `${id}-hint`, ...attributes },
    options?.map((option) => h("option", { value: option }, capitalize(option))));
  control.value = value;
  return h(half ? "div.field.half" : "div.field", h("label", { for: id }, label), control, hint && h("small", { id: `${id}-hint` }, hint));
}
