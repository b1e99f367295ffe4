// Wires the page together: reads what the URL asks for, and keeps it fresh.

import { call, read } from "./api.js";
import { boardView } from "./board.js";
import { noteBoardTime } from "./clock.js";
import { clusterView } from "./cluster.js";
import { detailView, showDetail } from "./detail.js";
import { byId, h, render } from "./dom.js";
import { createTask } from "./editor.js";
import { explain } from "./form.js";
import { graphView } from "./graph.js";
import { holdersView } from "./holders.js";
import { listenForKeys } from "./keys.js";
import { Live } from "./live.js";
import { badge, capitalize, number } from "./parts.js";
import { applyTheme } from "./preferences.js";
import { boardName, go, href, route } from "./route.js";
import { openSettings } from "./settings.js";
import { signIn } from "./signin.js";
import { switchBoard } from "./switcher.js";

const VIEWS = new Map([["board", boardView], ["holders", holdersView], ["graph", graphView], ["cluster", clusterView]]);
const TYPING_MS = 200;
const CHECK_MS = 3000;

const live = new Live(refresh, showConnection);
const search = byId("search");
let drawn = null; // the stats that go with what is shown
let leaderless = false;
let checking = false;
let typing = null; // the timer that waits for a pause in the search box
let seekResult = false;

const viewName = () => (VIEWS.has(route().view) ? route().view : "board");

async function refresh() {
  const [asked, name, hash] = [route(), viewName(), location.hash];
  const hurry = () => live.now();
  const stats = await read("board_stats");
  noteBoardTime(stats.now);
  const [view, detail] = await Promise.all([
    VIEWS.get(name)({ stats, route: asked, refresh: hurry }),
    asked.task && detailView(asked.task, hurry),
  ]);
  if (location.hash !== hash) return; // the next refresh is on its way
  drawn = stats;
  showView(view, `${name} ${asked.around ?? ""}`);
  showTabs();
  showDetail(asked.task, detail);
}

function showView(view, key) {
  const main = byId("view");
  view.dataset.key = key;
  render(main, view);
  // A view that is still there is updated in place, so this one is in the page only if it is new.
  if (view.isConnected) main.querySelector(".node[aria-current]")?.scrollIntoView({ block: "center", inline: "center" });
  if (seekResult) main.querySelector("a")?.focus();
  seekResult = false;
}

function showTabs() {
  const held = drawn && drawn.live_claims + drawn.locks;
  render(byId("tabs"), [...VIEWS.keys()].map((name) =>
    h("a", { href: href({ view: name !== "board" && name, around: "", task: "" }), "aria-current": name === viewName() && "page" },
      capitalize(name), name === "holders" && held && [" ", h("span.count", number(held))])));
}

function showConnection(error) {
  if (error) drawn = null; // so that the next check reads again
  if (error?.code === "unauthorized") {
    live.stop();
    render(byId("connection"), badge("cancelled", "Signed out"));
    return signIn(() => live.start());
  }
  const isOutage = ["unreachable", "unavailable", "overloaded"].includes(error?.code);
  const problem = (leaderless && "No leader") || (isOutage && "Reconnecting") || (error && "Refused");
  render(byId("connection"), problem ? badge("blocked", problem) : badge("ready", "Live"));
  render(byId("trouble"), error && h("p", explain(error)), isOutage && h("p", "What you see may be out of date. The page keeps trying."));
}

// Catches what no event tells: the cluster's state, a deleted board, a failed refresh.
async function check() {
  if (document.hidden || byId("sign-in") || checking) return;
  checking = true;
  const [stats, status] = await Promise.all([read("board_stats"), call("cluster_status", {})]).catch(() => []);
  checking = false;
  const wasLeaderless = leaderless;
  leaderless = status?.leader === "";
  const unchanged = stats && stats.last_event === drawn?.last_event && stats.waiters === drawn.waiters && leaderless === wasLeaderless;
  if (!unchanged || viewName() === "cluster") live.soon();
}

function followRoute() {
  const { q = "", task } = route();
  if (!typing && search.value !== q) search.value = q;
  document.title = `${capitalize(viewName())} · ${boardName} · dibs`;
  showTabs();
  if (!task) showDetail(null);
  live.now();
}

function applySearch() {
  clearTimeout(typing);
  typing = null;
  go({ q: search.value, around: "", ...(viewName() === "cluster" && { view: "" }) }, { replace: true });
}

search.oninput = () => {
  clearTimeout(typing);
  typing = setTimeout(applySearch, TYPING_MS);
};
search.onkeydown = (event) => {
  seekResult = !event.isComposing && (event.key === "Enter" || event.key === "ArrowDown");
  if (!seekResult) return;
  event.preventDefault();
  applySearch();
  live.now();
};
byId("skip").onclick = () => byId("view").focus();
byId("create").onclick = createTask;
byId("settings").onclick = openSettings;
byId("switcher").onclick = switchBoard;
render(byId("switcher"), h("span.unseen", "Board: "), h("span", boardName));
addEventListener("hashchange", followRoute);
// A browser allows few connections to one host, so a tab out of sight gives up its stream.
document.addEventListener("visibilitychange", () => (document.hidden ? live.stop() : live.start()));
setInterval(check, CHECK_MS);

applyTheme();
listenForKeys();
followRoute();
if (!document.hidden) live.start();
