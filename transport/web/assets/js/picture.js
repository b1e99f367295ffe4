// Draws tasks and their edges as SVG.

import { h, svg } from "./dom.js";
import { layout, NODE } from "./layout.js";
import { capitalize, clip, shortId, titleOf } from "./parts.js";
import { href } from "./route.js";

const MARGIN = 4; // room for a focus ring
const ARROW = 7;

const EDGE_WORDS = { blocks: "blocks", waits_on_gate: "gates", parent_child: "is the parent of", discovered_from: "led to" };

export function picture({ tasks, edges }, centreId) {
  const { corners, routes, width, height } = layout(tasks.map(({ id }) => id), edges);
  const titles = new Map(tasks.map((task) => [task.id, clip(titleOf(task), 80)]));
  const sentence = (edge) => `${titles.get(edge.from_task_id)} ${EDGE_WORDS[edge.type]} ${titles.get(edge.to_task_id)}`;
  const size = { width: width + 2 * MARGIN, height: height + 2 * MARGIN };
  const inReadingOrder = (a, b) => corners.get(a.id).x - corners.get(b.id).x || corners.get(a.id).y - corners.get(b.id).y;
  const types = new Set(routes.map(({ edge }) => edge.type));
  return h("figure.graph",
    h("div.canvas",
      svg("svg", { ...size, viewBox: `${-MARGIN} ${-MARGIN} ${size.width} ${size.height}`, role: "group", "aria-label": "Dependency graph" },
        routes.map(({ edge, points }) => arrow(edge.type, points, sentence(edge))),
        tasks.toSorted(inReadingOrder).map((task) => node(task, corners.get(task.id), task.id === centreId)))),
    types.size && h("figcaption", { "aria-hidden": "true" }, Object.keys(EDGE_WORDS).filter((type) => types.has(type)).map((type) =>
      h("span", svg("svg", { width: 30, height: 10 }, arrow(type, [[0, 5], [30, 5]], "")), EDGE_WORDS[type]))));
}

function arrow(type, points, label) {
  const [tipX, tipY] = points.at(-1);
  const baseX = tipX - ARROW * Math.sign(tipX - points.at(-2)[0]);
  const line = [...points.slice(0, -1), [baseX, tipY]].map(([x, y], i) => {
    if (i === 0) return `M${x} ${y}`;
    const [fromX, fromY] = points[i - 1];
    return `C${(fromX + x) / 2} ${fromY} ${(fromX + x) / 2} ${y} ${x} ${y}`;
  });
  return svg("g.edge", { "data-type": type, role: "img" },
    svg("title", label),
    svg("path.line", { d: line.join("") }),
    svg("path.tip", { d: `M${tipX} ${tipY}L${baseX} ${tipY - 4}v8z` }));
}

function node(task, { x, y }, isCentre) {
  const attributes = { href: href({ task: task.id }), "data-key": task.id, "data-tone": task.state, "aria-current": isCentre };
  const note = `${capitalize(task.state)} · ${task.claims[0]?.agent ?? shortId(task)}`;
  // HTML, because SVG text cannot end in an ellipsis where it runs out of room.
  return svg("a.node", attributes,
    svg("title", `${clip(titleOf(task), 200)} (${note})`),
    svg("rect", { x, y, ...NODE, rx: 8 }),
    svg("foreignObject", { x, y, ...NODE }, h("div", h("bdi.title", clip(titleOf(task), 80)), h("bdi.note", note))));
}
