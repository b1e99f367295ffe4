// Keyboard shortcuts, and the arrow keys on the board.

import { byId } from "./dom.js";
import { preferences } from "./preferences.js";

const click = (selector) => () => document.querySelector(selector)?.click();

const ON_PAGE = {
  "/": () => byId("search").select(),
  n: click("#create"),
  b: click("#switcher"),
  "?": click("#settings"),
  ...Object.fromEntries([1, 2, 3, 4].map((n) => [n, click(`#tabs a:nth-child(${n})`)])),
};
const IN_DRAWER = { e: click("#edit") };

const STEPS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1], Home: [0, -Infinity], End: [0, Infinity] };

const nearest = (items, index) => items[Math.max(0, Math.min(items.length - 1, index))];

function moveBetweenCards([across, down]) {
  const columns = [...document.querySelectorAll(".column:has(.card)")].map((column) => [...column.querySelectorAll(".card")]);
  const column = columns.findIndex((cards) => cards.includes(document.activeElement));
  if (column < 0) return columns[0][0].focus();
  nearest(nearest(columns, column + across), columns[column].indexOf(document.activeElement) + down).focus();
}

function actionFor({ key, target }) {
  if (target.matches("input, textarea, select") || document.querySelector("dialog.form[open]")) return null;
  const inDrawer = byId("detail").open;
  if (!inDrawer && key in STEPS && document.querySelector(".card")) return () => moveBetweenCards(STEPS[key]);
  return preferences.shortcuts === "on" && (inDrawer ? IN_DRAWER : ON_PAGE)[key];
}

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const action = !event.ctrlKey && !event.metaKey && !event.altKey && actionFor(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
