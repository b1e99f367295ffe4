// The graph view: the open tasks while they are few, or one task's neighbourhood.

import { orMissing, read } from "./api.js";
import { h } from "./dom.js";
import { neighbourhood } from "./neighbourhood.js";
import { badge, clip, emptyState, number, panel, plural, titleOf } from "./parts.js";
import { picture } from "./picture.js";
import { href } from "./route.js";
import { filtersOf } from "./search.js";

const MAX_OPEN_TASKS = 150;
const AROUND = { steps: 3, maxTasks: 40 };
const SUGGESTIONS = 8;

export const graphView = ({ route }) => (route.around ? around(route.around) : openTasks(route.q));

async function around(id) {
  const back = h("a", { href: href({ around: "" }) }, "Show all open tasks");
  const centre = await read("task_get", { task_id: id }).catch(orMissing);
  if (!centre) return emptyState("No such task", back);
  const graph = await neighbourhood(centre.task, AROUND);
  const extent = graph.cut ? `the nearest ${graph.tasks.length - 1} of more` : `up to ${AROUND.steps} steps away`;
  return h("div.page.wide", panel(`Around “${clip(titleOf(centre.task), 80)}”`, [extent, " · ", back], picture(graph, centre.task.id)));
}

async function openTasks(query) {
  const filters = { ...filtersOf(query), status: "open" };
  const first = await read("task_list", { ...filters, order: "priority", limit: SUGGESTIONS });
  if (first.total > MAX_OPEN_TASKS) return tooMany(first);
  const { tasks } = await read("task_query", { ...filters, with_edges: true, limit: MAX_OPEN_TASKS });
  if (!tasks.length) {
    return emptyState(query ? "No open task matches" : "No task is open", h("p", "Open tasks are drawn here, with arrows for what waits on what."));
  }
  const graph = { tasks, edges: tasks.flatMap((task) => task.edges ?? []) };
  return h("div.page.wide", panel("Open tasks", plural(tasks.length, "task"), picture(graph)));
}

function tooMany({ tasks, total }) {
  return emptyState(`${number(total)} open tasks are too many to draw`,
    h("p", `Search to narrow them to ${MAX_OPEN_TASKS}, or draw the graph around one task:`),
    h("ul.rows", tasks.map((task) =>
      h("li", { "data-key": task.id }, h("a", { href: href({ around: task.id }) }, h("bdi", titleOf(task))), badge(task.state)))));
}
