// The drawer that shows one task.

import { cancelTask, freeClaim, reopenTask, unparkTask } from "./actions.js";
import { call, read } from "./api.js";
import { ago, duration, heldFor, timeLeft } from "./clock.js";
import { byId, focusKey, h, render } from "./dom.js";
import { editTask } from "./editor.js";
import { neighbourhood } from "./neighbourhood.js";
import { agentName, badge, button, capitalize, facts, number, shortId, taskLink, titleOf } from "./parts.js";
import { picture } from "./picture.js";
import { indent } from "./rawjson.js";
import { go, href, route } from "./route.js";
import { tagQuery } from "./search.js";

const NEIGHBOURS = { steps: 1, maxTasks: 12 };

const ENDING_TONES = { completed: "completed", failed: "parked", expired: "parked", forced: "blocked", taken_over: "blocked" };

const drawer = byId("detail");
let shown = null; // the task that the drawer is open for
let lastId = ""; // the id of the task read last
let unfolded = null; // the task whose older findings were asked for

drawer.addEventListener("close", () => {
  if (drawer.open) return;
  if (route().task) go({ task: "" });
  // The browser returns focus to the link that opened the drawer, unless that has since changed column.
  if (!document.activeElement.checkVisibility() || document.activeElement === document.body) focusKey(byId("view"), lastId);
});
drawer.addEventListener("mousedown", (event) => {
  if (event.target === drawer) drawer.close(); // only its backdrop is not covered by content
});

/** Opens the drawer with content for the task that ref names, or closes it if there is no ref. */
export function showDetail(ref, content) {
  const moved = ref !== shown;
  shown = ref;
  if (!ref) return drawer.close();
  render(byId("detail-body"), h("article", { "data-key": ref }, content));
  if (!moved) return;
  if (!drawer.open) drawer.showModal();
  byId("detail-title").focus();
}

export async function detailView(ref, refresh) {
  const query = { task_id: ref, history: true };
  let reply;
  try {
    // A follower's copy may not have a task that was only just made.
    reply = await read("task_get", query).catch((error) => (error.code === "task_not_found" ? call("task_get", query) : Promise.reject(error)));
  } catch (error) {
    if (!["task_not_found", "ambiguous_id", "invalid_input", "too_large"].includes(error.code)) throw error;
    return [heading([], "No such task"), h("section", h("p", capitalize(error.message)))];
  }
  const { task } = reply;
  lastId = task.id;
  const graph = await neighbourhood(task, NEIGHBOURS);
  const parent = graph.tasks.find(({ id }) => id === task.parent_task_id);
  return [
    heading([badge(task.state), task.task_type !== "task" && h("span.chip.kind", task.task_type), h("bdi.id", shortId(task))],
      titleOf(task), actions(task)),
    standing(task),
    section("Held by", task.claims.length && rows(task.claims.map((claim) => claimRow(task, claim)))),
    section("Blocked by", reply.blockers.length && [
      rows(reply.blockers.map(blockerRow)),
      reply.more_blockers && h("p.muted", `and ${number(reply.more_blockers)} more`),
    ]),
    section("Description", task.description && h("p.prose", task.description)),
    section("Details", details(task, parent)),
    section("Findings", await findings(reply, refresh)),
    section("History", reply.history ? rows(reply.history.toReversed().map(tenureRow)) : h("p.muted", "No claim on it has ended yet.")),
    section("Graph", graph.edges.length && [
      picture(graph, task.id),
      h("a", { href: href({ view: "graph", around: task.id, task: "" }) }, graph.cut ? "Not all are shown. Open a wider graph" : "Open a wider graph"),
    ]),
    section("Metadata", indent(task.metadata) && h("pre", indent(task.metadata))),
  ];
}

const section = (title, content) => content && h("section", { "data-key": title }, h("h3", title), content);
const rows = (items) => h("ul.rows", items);

function heading(labels, title, buttons) {
  return h("header",
    h("div.labels", labels, button("×", () => drawer.close(), { class: "quiet close", "aria-label": "Close" })),
    h("h2", { id: "detail-title", tabindex: -1, dir: "auto" }, title),
    buttons && h("div.buttons", buttons));
}

function actions(task) {
  const isOpen = task.status === "open";
  return [
    button("Edit", () => editTask(task.id), { id: "edit", title: "Edit (e)", "data-key": "edit" }),
    isOpen && (task.state === "parked" || task.parked) && button("Unpark", () => unparkTask(task), { id: "unpark", "data-key": "unpark" }),
    isOpen
      ? button("Cancel task", () => cancelTask(task), { id: "cancel", class: "danger" })
      : button("Reopen", () => reopenTask(task), { id: "reopen" }),
  ];
}

// Says why the task is out of circulation.
function standing(task) {
  const notice = (tone, lead, text) => h("div.notice", { "data-tone": tone }, h("p", lead), text && h("p.prose", text));
  if (task.status !== "open") {
    return notice(task.status, [capitalize(task.status), byAgent(task.resolved_by), task.resolved_at && [" ", ago(task.resolved_at)]], task.outcome);
  }
  if (task.parked) return notice("parked", ["Parked", byAgent(task.parked.agent)], task.parked.reason);
  return task.state === "parked" && notice("parked", `Parked: ${task.attempts} of ${task.max_attempts} attempts failed or expired.`);
}

const byAgent = (name) => name && [" by ", agentName(name)];

function details(task, parent) {
  const tag = (name) => h("a.chip", { href: href({ q: tagQuery(name), task: "", around: "" }) }, h("bdi", name));
  return facts([
    ["Priority", String(task.priority)],
    ["Attempts", `${task.attempts} of ${task.max_attempts}`],
    ["Tags", task.tags.length && h("div.labels", task.tags.map(tag))],
    ["Paths", task.paths.length && h("div.labels", task.paths.map((path) => h("code", path)))],
    ["Parent", task.parent_task_id && taskLink(task.parent_task_id, parent ? titleOf(parent) : task.parent_task_id)],
    ["Created", [ago(task.created_at), byAgent(task.created_by)]],
    ["Updated", ago(task.updated_at)],
    ["Id", h("code", task.id)],
  ]);
}

function claimRow(task, claim) {
  return h("li", { "data-key": claim.fence },
    h("div", agentName(claim.agent), " ", h("bdi.chip", claim.aspect),
      h("p.muted", "held for ", heldFor(claim), " · lease left: ", timeLeft(claim), ` · fence ${claim.fence}`)),
    button("Free", () => freeClaim(task, claim), { "aria-label": `Free the claim of ${claim.agent}` }));
}

function blockerRow({ kind, task_id: id, title }) {
  const isCancelled = kind === "blocker_unsatisfiable";
  return h("li", { "data-key": id },
    h("div", taskLink(id, titleOf({ title })), isCancelled && h("p.muted", "It will never finish. Reopen it, or edit this task's dependencies.")),
    isCancelled ? badge("cancelled") : kind === "gate" && badge("waiting", "Gate"));
}

function tenureRow(tenure) {
  const lasted = duration(Date.parse(tenure.ended_at) - Date.parse(tenure.claimed_at));
  return h("li",
    h("div", agentName(tenure.agent), " ", h("bdi.chip", tenure.aspect),
      h("p.muted", `held for ${lasted} · ended `, ago(tenure.ended_at), byAgent(tenure.ended_by)),
      tenure.reason && h("p.prose", tenure.reason)),
    badge(ENDING_TONES[tenure.ending] ?? "cancelled", capitalize(tenure.ending.replace("_", " "))));
}

// Findings never change, so the older ones are read once and then only added to.
async function findings({ task, findings: latest, more_findings: older }, refresh) {
  const unfold = () => {
    unfolded = { id: task.id, findings: [] };
    refresh();
  };
  const kept = unfolded?.id === task.id && unfolded.findings;
  if (kept) {
    const added = await read("finding_list", { task_id: task.id, after: kept.at(-1)?.created_at });
    kept.push(...added.findings);
  }
  if (!latest.length) return h("p.muted", "None yet.");
  return [
    rows((kept || latest).toReversed().map((finding) =>
      h("li", { "data-key": finding.id },
        h("div", agentName(finding.agent), " ", h("span.muted", ago(finding.created_at)), h("p.prose", finding.summary))))),
    older && !kept && button(`Show ${number(older)} older`, unfold),
  ];
}
