// The cluster view: its members, their leader and their lag.

import { call } from "./api.js";
import { duration } from "./clock.js";
import { h } from "./dom.js";
import { badge, facts, number, panel, plural, table } from "./parts.js";

const SILENT_MS = 3000; // many missed heartbeats

export async function clusterView() {
  const own = await call("cluster_status", {});
  // Only the leader knows the lag. Without one, this node's own view is all there is.
  const led = own.leader && own.role !== "leader" && (await call("cluster_status", { from_leader: true }).catch(() => null));
  const status = led || own;
  return h("div.page",
    status.role !== "leader" && h("p.notice", { "data-tone": "blocked" },
      "No leader can be reached, so nothing can be written. The board shows this node's own copy, which may be behind."),
    panel("Members", plural(status.members.length, "node"),
      table(["Node", "Role", "Address", "Lag", "Last heard", "Version"], status.members.map((member) => memberRow(member, status, own)))),
    panel("Cluster", "", facts([
      ["Leader", status.leader || "none"],
      ["Term", number(status.term)],
      ["Applied index", number(status.applied_index)],
      ["This node", `${own.id}, ${own.ready ? "ready" : "not ready"}`],
      ["Cluster id", h("code", status.cluster_id)],
    ])));
}

function memberRow(member, status, own) {
  const { id, lag, last_contact_ms: silence } = member;
  const leads = id === status.leader;
  const entries = lag === 1 ? "1 entry" : `${number(lag)} entries`;
  const heard = silence < 1000 ? `${silence} ms ago` : `${duration(silence)} ago`;
  return {
    key: id,
    cells: [
      [h("bdi.agent", id), id === own.id && h("span.muted", " this node")],
      [leads ? badge("ready", "Leader") : badge("cancelled", member.voter ? "Follower" : "Joining"),
        silence > SILENT_MS && [" ", badge("parked", "Silent")]],
      h("code", member.addr),
      lag == null ? "–" : entries,
      leads || silence == null ? "–" : heard,
      member.version || "–",
    ],
  };
}
