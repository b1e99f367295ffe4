// Small pieces that several views show.

import { h } from "./dom.js";
import { href } from "./route.js";

const numbers = new Intl.NumberFormat("en");

export const number = (n) => numbers.format(n);
export const plural = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const shortId = (task) => task.key || task.id.slice(0, 8);
export const titleOf = (task) => task.title.trim() || "(no title)";

/** Cuts text to at most limit characters, and marks the cut. */
export function clip(text, limit) {
  const characters = [...text];
  return characters.length > limit ? `${characters.slice(0, limit - 1).join("").trimEnd()}…` : text;
}

export const badge = (tone, text = capitalize(tone)) => h("span.badge", { "data-tone": tone }, text);
export const agentName = (name) => h("bdi.agent", name || "unnamed");
export const taskLink = (id, text) => h("a", { href: href({ task: id }) }, h("bdi", text));

export const button = (text, onclick, attributes) => h("button", { type: "button", onclick, ...attributes }, text);

export const emptyState = (heading, ...content) => h("div.empty", h("h2", heading), content);

export const panel = (heading, note, ...content) =>
  h("section.panel", { "data-key": heading }, h("header", h("h2", heading), h("span.muted", note)), content);

/** Each row is { key, cells }. On a narrow screen the cells are labelled by their headings. */
export function table(headings, rows) {
  return h("table",
    h("thead", h("tr", headings.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", rows.map(({ key, cells }) =>
      h("tr", { "data-key": key }, cells.map((cell, i) => h("td", { "data-label": headings[i] }, h("div", cell)))))));
}

/** Lists the [term, value] pairs that have a value. */
export const facts = (pairs) =>
  h("dl.facts", pairs.filter(([, value]) => value).map(([term, value]) => [h("dt", term), h("dd", value)]));
