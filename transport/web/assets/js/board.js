// The board view: a column for each state, showing its first page of tasks.

import { read } from "./api.js";
import { expires, heldFor, timeLeft } from "./clock.js";
import { h } from "./dom.js";
import { createTask } from "./editor.js";
import { agentName, button, capitalize, clip, emptyState, number, shortId, titleOf } from "./parts.js";
import { boardName, go, href } from "./route.js";
import { filtersOf, taskWithId } from "./search.js";

const PAGE = 25;
const MAX_CARDS = 200; // in one column
const CARD_TAGS = 3;

// A column with no words for being empty folds away when it is.
const COLUMNS = [
  { state: "blocked", order: "priority", vacant: "Nothing is held back" },
  { state: "ready", order: "priority", vacant: "Nothing to pull" },
  { state: "claimed", order: "oldest", vacant: "Nobody is at work" },
  { state: "parked", order: "priority" },
  { state: "waiting", order: "oldest" },
  { state: "completed", order: "newest", vacant: "Nothing is done yet" },
  { state: "cancelled", order: "newest" },
].map((column) => ({ ...column, limit: PAGE }));

export async function boardView({ stats, route, refresh }) {
  if (!stats.tasks) return welcome();
  const filters = filtersOf(route.q);
  const [named, ...pages] = await Promise.all([taskWithId(route.q), ...COLUMNS.map((column) => readPage(column, stats, filters))]);
  // Columns are read at different moments, so a task on the move can be in two. The later stage is the likelier.
  const placed = new Set();
  for (const page of pages.toReversed()) page.tasks = page.tasks.filter(({ id }) => !placed.has(id) && placed.add(id));
  const home = named && pages[COLUMNS.findIndex(({ state }) => state === named.state)];
  if (home && !placed.has(named.id)) {
    home.tasks.unshift(named);
    home.total++;
  }
  if (route.q && pages.every((page) => !page.total)) {
    return emptyState("No task matches",
      h("p", "Search looks in titles, descriptions and keys. It also takes the start of an id, ",
        h("code", "tag:name"), " and ", h("code", "agent:name"), "."),
      button("Clear the search", () => go({ q: "" })));
  }
  return h("div.columns", COLUMNS.map((column, i) => columnOf(column, pages[i], refresh)));
}

function readPage({ state, order, limit }, stats, filters) {
  if (!stats.counts[state]) return { tasks: [], total: 0 };
  // A brief does not say since when its task is held.
  return read(state === "claimed" ? "task_query" : "task_list", { ...filters, state, order, limit });
}

function columnOf(column, { tasks, total }, refresh) {
  const { state, vacant } = column;
  const hidden = total - tasks.length;
  const showMore = () => {
    column.limit = Math.min(MAX_CARDS, column.limit + PAGE);
    refresh();
  };
  const attributes = { "data-key": state, "data-tone": state, "data-folded": !total && !vacant, "aria-labelledby": `${state}-heading` };
  return h("section.column", attributes,
    h("h2", { id: `${state}-heading` }, capitalize(state), " ", h("span.count", number(total))),
    h("div.cards",
      total ? h("ul", tasks.map(card)) : vacant && h("p.vacant", vacant),
      hidden > 0 && (column.limit < MAX_CARDS
        ? button(`Show more of ${number(hidden)}`, showMore, { class: "quiet more" })
        : h("p.vacant", `Search to reach the other ${number(hidden)}`))));
}

// Tab stops once in each column, and the arrow keys do the rest.
function card(task, index) {
  const tags = task.tags ?? [];
  const kind = task.task_type !== "task" && task.task_type;
  return h("li", { "data-key": task.id },
    h("a.card", { href: href({ task: task.id }), tabindex: index ? -1 : 0 },
      h("bdi.title", clip(titleOf(task), 200)),
      h("span.labels",
        h("bdi.id", shortId(task)),
        kind && h("span.chip.kind", kind),
        task.priority && h("span.chip.priority", { title: "Priority" }, task.priority > 0 ? `↑${task.priority}` : `↓${-task.priority}`),
        tags.slice(0, CARD_TAGS).map((tag) => h("bdi.chip", tag))),
      task.claims?.slice(0, CARD_TAGS).map(holderLine)));
}

function holderLine(claim) {
  return h("span.holder",
    h("span", agentName(claim.agent), claim.aspect !== "work" && [" ", h("bdi.muted", claim.aspect)]),
    h("span.muted", heldFor(claim), expires(claim) && [" · ", timeLeft(claim), " left"]));
}

function welcome() {
  const target = `--addr ${location.host}${boardName === "default" ? "" : ` --board ${boardName}`}`;
  return emptyState("No tasks on this board yet",
    h("p", "Add the first one here. Tasks appear the moment anyone adds them."),
    button("Create a task", createTask, { class: "primary" }),
    h("h3", "From a terminal"),
    h("pre", `dibs add "Write the parser" ${target}`),
    h("h3", "From an agent, over MCP"),
    h("pre", new URL("mcp", location.href).href));
}
