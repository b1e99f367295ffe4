// The one-step changes that a person can make. Those that cost someone else
// their work ask first.

import { call, Refusal, write } from "./api.js";
import { h } from "./dom.js";
import { openForm, showRefusal, toast } from "./form.js";
import { agentName, clip, titleOf } from "./parts.js";

const REASON = { name: "reason", label: "Reason (optional)" };

const quoted = (task) => ["“", h("bdi", clip(titleOf(task), 120)), "”"];

const announce = (change, confirmation) => change.then(() => toast(confirmation), showRefusal);

export const reopenTask = (task) => announce(write("task_reopen", { task_id: task.id }), "Task reopened");

export const unparkTask = (task) => announce(write("task_update", { task_id: task.id, parked: false }), "Task unparked, with fresh attempts");

// Force overrides whoever holds the task, who may no longer be the one the person was asked about.
async function checkHolders(task, concerns) {
  const { task: present } = await call("task_get", { task_id: task.id });
  const newcomer = present.claims.filter(concerns).find(({ fence }) => !task.claims.some((known) => known.fence === fence));
  if (newcomer) {
    throw new Refusal({ message: `The task has passed to ${newcomer.agent} since you opened this, so nothing was changed. Close this and look again.` });
  }
}

export function cancelTask(task) {
  const holder = task.claims[0];
  openForm({
    name: "cancel-task",
    title: "Cancel this task?",
    intro: [
      h("p", quoted(task), " is closed as not done. Tasks that depend on it stay blocked. You can reopen it later."),
      holder && h("p.notice", { "data-tone": "blocked" }, agentName(holder.agent), " is working on it, and will lose the claim."),
    ],
    fields: [REASON],
    action: "Cancel task",
    dismiss: "Keep it",
    danger: true,
    async submit({ reason }) {
      await checkHolders(task, () => true);
      await write("task_cancel", { task_id: task.id, reason, force: Boolean(holder) });
      return "Task cancelled";
    },
  });
}

export function freeClaim(task, { agent, aspect }) {
  openForm({
    name: "free-claim",
    title: "Free this claim?",
    intro: h("p", agentName(agent), " loses ", quoted(task), " and can no longer finish it. If it is still running, it finds out at its next call."),
    fields: [REASON],
    action: "Free the claim",
    danger: true,
    async submit({ reason }) {
      await checkHolders(task, (claim) => claim.aspect === aspect);
      await write("task_release", { task_id: task.id, aspect, reason, force: true });
      return "Claim freed";
    },
  });
}

export function freeLock({ agent, paths, fence }) {
  openForm({
    name: "free-lock",
    title: "Free this lock?",
    intro: [h("p", agentName(agent), " loses its lock on these paths, and others may take them."), h("pre", paths.join("\n"))],
    action: "Free the lock",
    danger: true,
    async submit() {
      await write("path_unlock", { fence, force: true });
      return "Lock freed";
    },
  });
}
