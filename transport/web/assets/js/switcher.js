// The form that leads to another board.

import { read } from "./api.js";
import { h } from "./dom.js";
import { openForm } from "./form.js";
import { number } from "./parts.js";
import { boardHref, boardName } from "./route.js";

const MAX_LISTED = 200;

export async function switchBoard() {
  const { boards } = await read("board_list").catch(() => ({ boards: [] })); // a name can still be typed
  const row = ({ board, open, tasks }) =>
    h("li", h("a", { href: boardHref(board), "aria-current": board === boardName && "page" }, board),
      h("span.muted", `${number(open)} open of ${number(tasks)}`));
  openForm({
    name: "switch-board",
    title: "Boards",
    fields: [{
      name: "board", label: "Board name", required: true, maxlength: 64, pattern: "[\\w\\-][\\w.\\-]*",
      hint: "Letters, digits, - _ and . A new name starts a new board.",
    }],
    outro: [
      boards.length && h("ul.rows", boards.slice(0, MAX_LISTED).map(row)),
      boards.length > MAX_LISTED && h("p.muted", `and ${number(boards.length - MAX_LISTED)} more`),
    ],
    action: "Open",
    submit: ({ board }) => location.assign(boardHref(board)),
  });
}
