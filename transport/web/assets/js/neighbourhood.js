// Reads a bounded part of the graph around one task.

import { orMissing, read } from "./api.js";

/**
 * Returns the tasks within some steps of centre, nearest first, the edges found
 * between them, and whether maxTasks left any out.
 */
export async function neighbourhood(centre, { steps, maxTasks }) {
  const ids = new Set([centre.id]);
  const edges = new Map();
  const limit = maxTasks >> 1; // in each direction, so that a crowd on one side hides nothing on the other
  let cut = false;
  let frontier = [centre.id];
  for (let step = 0; step < steps && frontier.length && !cut; step++) {
    const replies = await Promise.all(frontier.map((id) => read("edge_list", { task_id: id, limit: limit + 1 }).catch(orMissing)));
    frontier = [];
    for (const reply of replies.filter(Boolean)) {
      for (const [outgoing, side] of Map.groupBy(reply.edges, (edge) => edge.from_task_id === reply.task_id)) {
        for (const [i, edge] of side.entries()) {
          const other = outgoing ? edge.to_task_id : edge.from_task_id;
          if (!ids.has(other)) {
            if (i === limit || ids.size > maxTasks) {
              cut = true;
              continue;
            }
            ids.add(other);
            frontier.push(other);
          }
          edges.set(`${edge.from_task_id} ${edge.to_task_id} ${edge.type}`, edge);
        }
      }
    }
  }
  const others = await Promise.all([...ids].slice(1).map((id) => read("task_get", { task_id: id }).catch(orMissing)));
  return { tasks: [centre, ...others.filter(Boolean).map((reply) => reply.task)], edges: [...edges.values()], cut };
}
