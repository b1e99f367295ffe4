// Decides when the page reads the board again. Any number of events come to one
// refresh, refreshes are spaced by what they cost, and a board too busy to
// follow event by event is polled instead.

import { read } from "./api.js";
import { eventCounts } from "./events.js";

const MIN_GAP_MS = 400;
const MAX_GAP_MS = 10_000;
const GAP_PER_COST = 4; // so that a slow search takes at most a fifth of the time
const BUSY_EVENTS = 200; // in POLL_MS
const POLL_MS = 1000;
const MAX_RETRY_MS = 5000;

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export class Live {
  #refresh;
  #report;
  #wanted = false;
  #running = false;
  #endGap = () => {};
  #following = null;
  #streamError = null;
  #refreshError = null;

  /** refresh reads and draws. report is told what stands in the way, or null. */
  constructor(refresh, report) {
    this.#refresh = refresh;
    this.#report = report;
  }

  start() {
    this.stop();
    this.#following = new AbortController();
    this.#follow(this.#following.signal);
  }

  stop() {
    this.#following?.abort();
    this.#following = this.#streamError = this.#refreshError = null;
  }

  /** Refreshes without the usual gap, since a person is waiting. */
  now() {
    this.soon();
    this.#endGap();
  }

  async soon() {
    this.#wanted = true;
    if (this.#running) return;
    this.#running = true;
    while (this.#wanted && this.#following) {
      this.#wanted = false;
      const hurried = new Promise((resolve) => (this.#endGap = resolve));
      const began = performance.now();
      this.#refreshError = await this.#refresh().then(() => null, (error) => error);
      this.#tell();
      const gap = Math.min(MAX_GAP_MS, Math.max(MIN_GAP_MS, GAP_PER_COST * (performance.now() - began)));
      await Promise.race([hurried, sleep(gap)]);
    }
    this.#running = false;
  }

  #tell(streamError = this.#streamError) {
    this.#streamError = streamError;
    if (this.#following) this.#report(streamError ?? this.#refreshError);
  }

  // Each round starts from the present and reads afresh, which is all it takes
  // to recover from a dropped stream or from events that are no longer kept.
  async #follow(signal) {
    let failures = 0;
    let previous = Infinity;
    while (!signal.aborted) {
      try {
        const { last_event: latest } = await read("board_stats");
        const busy = latest - previous > BUSY_EVENTS;
        previous = latest;
        this.soon();
        if (busy) this.#tell(null);
        else await this.#listen(latest, signal);
        failures = 0;
      } catch (error) {
        if (!signal.aborted && error.code !== "events_gone") this.#tell(error);
        failures++;
      }
      await sleep(Math.min(MAX_RETRY_MS, POLL_MS * Math.max(1, failures)));
    }
  }

  // Returns when the stream ends or the board turns busy.
  async #listen(after, signal) {
    let windowStart = 0;
    let inWindow = 0;
    for await (const count of eventCounts(after, signal)) {
      if (this.#streamError) this.#tell(null);
      if (count) this.soon();
      if (performance.now() - windowStart > POLL_MS) [windowStart, inWindow] = [performance.now(), 0];
      if ((inWindow += count) > BUSY_EVENTS) return;
    }
  }
}
