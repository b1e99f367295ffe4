// The holders view: who has which task or path, and for how long.

import { freeClaim, freeLock } from "./actions.js";
import { read } from "./api.js";
import { heldFor, timeLeft } from "./clock.js";
import { h } from "./dom.js";
import { agentName, button, clip, number, panel, plural, table, taskLink, titleOf } from "./parts.js";
import { filtersOf } from "./search.js";

const MAX_ROWS = 200;
const MAX_LOCKS_READ = 1000; // a page of lock_list
const ROW_PATHS = 8;

export async function holdersView({ stats, route }) {
  const filters = filtersOf(route.q);
  const query = { ...filters, limit: MAX_ROWS };
  const [claimed, waiting, locks] = await Promise.all([
    read("task_query", { ...query, state: "claimed" }),
    // An open epic or gate counts as waiting even while it is held.
    stats.live_claims > stats.counts.claimed ? read("task_query", { ...query, state: "waiting" }) : { tasks: [] },
    readLocks(stats, filters),
  ]);
  const claims = [...claimed.tasks, ...waiting.tasks]
    .flatMap((task) => task.claims.map((claim) => ({ task, claim })))
    .filter(({ claim }) => !filters.held_by || claim.agent === filters.held_by)
    .sort((a, b) => a.claim.fence - b.claim.fence);
  const noLocks = stats.locks > MAX_LOCKS_READ ? "Too many to list. Search for a path to see its locks." : "No lock matches the search.";
  return h("div.page",
    panel("Claims", [tally(claims, stats.live_claims), stats.waiters && ` · ${plural(stats.waiters, "caller")} waiting`],
      claims.length
        ? table(["Agent", "Task", "Aspect", "Held for", "Lease left", "Action"], claims.slice(0, MAX_ROWS).map(claimRow))
        : h("p.vacant", route.q ? "No claim matches the search." : "No task is claimed.")),
    panel("Path locks", tally(locks, stats.locks),
      locks.length
        ? table(["Agent", "Paths", "Reason", "Held for", "Lease left", "Action"], locks.slice(0, MAX_ROWS).map(lockRow))
        : h("p.vacant", stats.locks ? noLocks : "No path is locked.")));
}

// Of more locks than fit on a page, only those on one path are read.
async function readLocks(stats, filters) {
  if (!stats.locks) return [];
  if (stats.locks <= MAX_LOCKS_READ) return (await read("lock_list")).locks.filter((lock) => lockMatches(lock, filters));
  return filters.text ? read("lock_list", { path: filters.text }).then(({ locks }) => locks, () => []) : [];
}

function tally(rows, total) {
  const shown = Math.min(rows.length, MAX_ROWS);
  return shown < total ? `${number(shown)} of ${number(total)}` : number(shown);
}

function lockMatches(lock, { text = "", held_by: agent, tags }) {
  const mentions = (field) => field.toLowerCase().includes(text.toLowerCase());
  return !tags && (!agent || lock.agent === agent) && [...lock.paths, lock.reason ?? ""].some(mentions);
}

function pathList(paths) {
  const more = paths.length - ROW_PATHS;
  return h("div.labels", paths.slice(0, ROW_PATHS).map((path) => h("code", path)), more > 0 && h("span.muted", `and ${more} more`));
}

function leaseRow(lease, subject, note, free) {
  const action = button("Free", free, { "aria-label": `Free what ${lease.agent} holds` });
  return { key: lease.fence, cells: [agentName(lease.agent), subject, h("bdi", note), heldFor(lease), timeLeft(lease), action] };
}

function claimRow({ task, claim }) {
  const subject = [taskLink(task.id, clip(titleOf(task), 200)), claim.aspect === "work" && task.paths.length && pathList(task.paths)];
  return { ...leaseRow(claim, subject, claim.aspect, () => freeClaim(task, claim)), key: `${task.id} ${claim.aspect}` };
}

const lockRow = (lock) => leaseRow(lock, pathList(lock.paths), clip(lock.reason ?? "", 200), () => freeLock(lock));
