// Places a graph in layers from left to right, each connected part below the
// one before, and the tasks that have no edges in a grid at the end.

export const NODE = { width: 184, height: 52 };

const LAYER_PITCH = NODE.width + 44;
const GAP = 14;
const PART_GAP = 32;
const SWEEPS = 4;
const MAX_WAYPOINTS = 2000; // past this, long edges go straight

/** Returns each task's top left corner by id, each edge's points, and the size of the whole. */
export function layout(ids, edges) {
  const nodes = new Map(ids.map((id) => [id, newNode(NODE.height)]));
  const links = edges
    .map((edge) => ({ edge, from: nodes.get(edge.from_task_id), to: nodes.get(edge.to_task_id), via: [] }))
    .filter(({ from, to }) => from && to && from !== to);
  assignLayers(nodes.values(), links);
  let waypoints = 0;
  for (const link of links) {
    const [left, right] = link.from.layer < link.to.layer ? [link.from, link.to] : [link.to, link.from];
    for (let layer = left.layer + 1; layer < right.layer && waypoints++ < MAX_WAYPOINTS; layer++) {
      link.via.push({ ...newNode(0), layer });
    }
    [left, ...link.via, right].reduce(join);
  }

  const parts = connectedParts(nodes.values());
  let top = 0;
  for (const part of parts.filter(({ length }) => length > 1)) top = placePart(part, top) + PART_GAP;
  const loose = parts.filter(({ length }) => length === 1).flat();
  const across = Math.max(4, ...[...nodes.values()].map(({ layer }) => Math.min(layer + 1, 6)));
  loose.forEach((node, i) => {
    node.x = (i % across) * LAYER_PITCH;
    node.y = top + Math.floor(i / across) * (NODE.height + GAP);
  });

  const all = parts.flat();
  return {
    corners: nodes,
    routes: links.map((link) => ({ edge: link.edge, points: pointsOf(link) })),
    width: Math.max(...all.map(({ x }) => x + NODE.width)),
    height: Math.max(...all.map(({ y, height }) => y + height)),
  };
}

const newNode = (height) => ({ height, before: [], after: [], x: 0, y: 0 });
const middle = (node) => node.y + node.height / 2;
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

function join(left, right) {
  left.after.push(right);
  right.before.push(left);
  return right;
}

// Edges of different types can form a ring together. The one that closes it points backwards.
function assignLayers(nodes, links) {
  const incoming = Map.groupBy(links, ({ to }) => to);
  const visit = (node) => {
    if (node.layer === undefined) {
      node.layer = -1; // on the path being walked
      node.layer = Math.max(0, ...(incoming.get(node) ?? []).map(({ from }) => visit(from) + 1));
    }
    return node.layer;
  };
  for (const node of nodes) visit(node);
  // A task that waits for nothing moves up beside the first that waits for it.
  for (const [node, outgoing] of Map.groupBy(links, ({ from }) => from)) {
    if (!incoming.has(node)) node.layer = Math.min(...outgoing.map(({ to }) => to.layer)) - 1;
  }
}

function connectedParts(nodes) {
  const seen = new Set();
  const parts = [];
  for (const start of nodes) {
    if (seen.has(start)) continue;
    const part = new Set([start]);
    for (const node of part) {
      seen.add(node);
      for (const other of [...node.before, ...node.after]) part.add(other);
    }
    parts.push([...part]);
  }
  return parts;
}

// Sweeps to and fro, drawing each node towards its neighbours. Returns the part's bottom.
function placePart(part, top) {
  const layers = [...Map.groupBy(part, ({ layer }) => layer)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const side = sweep % 2 ? "after" : "before";
    for (const layer of sweep % 2 ? layers.toReversed() : layers) stack(layer, side);
  }
  const shift = top - Math.min(...part.map(({ y }) => y));
  for (const node of part) {
    node.x = node.layer * LAYER_PITCH;
    node.y += shift;
  }
  return Math.max(...part.map(({ y, height }) => y + height));
}

function stack(layer, side) {
  for (const node of layer) node.goal = node[side].length ? mean(node[side].map(middle)) : middle(node);
  layer.sort((a, b) => a.goal - b.goal);
  let free = -Infinity;
  for (const node of layer) {
    node.y = Math.max(free, node.goal - node.height / 2);
    free = node.y + node.height + GAP;
  }
  const drift = mean(layer.map((node) => middle(node) - node.goal));
  for (const node of layer) node.y -= drift;
}

function pointsOf({ from, to, via }) {
  const forwards = from.layer < to.layer;
  const points = (forwards ? [from, ...via, to] : [to, ...via, from])
    .flatMap((node) => [[node.x, middle(node)], [node.x + NODE.width, middle(node)]])
    .slice(1, -1);
  return forwards ? points : points.reverse();
}
