// Tells the time by the server's clock, since the browser's may be wrong, and
// keeps the durations on the page ticking.

import { h } from "./dom.js";

// Both are a server's time less performance.now(). Board time stands still
// while nothing is written, so on an idle board the Date header is the better.
let boardOffset = -Infinity;
let headerOffset = -Infinity;

const HEADER_SLACK_MS = 5000;

export function noteBoardTime(stamp) {
  if (stamp) boardOffset = Date.parse(stamp) - performance.now();
}

export function noteDateHeader(header) {
  // The header is rounded down to a second, so the highest reading is the truest.
  const offset = Date.parse(header) - performance.now();
  if (offset > headerOffset || offset < headerOffset - HEADER_SLACK_MS) headerOffset = offset;
}

const now = () => performance.now() + Math.max(boardOffset, headerOffset);

const UNITS = [["d", 86400], ["h", 3600], ["m", 60], ["s", 1]];

/** Spells a length of time in its largest units, such as "2h 5m". */
export function duration(ms, units = 2) {
  let left = Math.max(0, Math.floor(ms / 1000));
  const parts = [];
  for (const [unit, seconds] of UNITS) {
    if (parts.length || left >= seconds || seconds === 1) parts.push(Math.floor(left / seconds) + unit);
    left %= seconds;
  }
  return parts.slice(0, units).join(" ");
}

const SPELLINGS = {
  since: (at) => duration(now() - at),
  until: (at) => duration(at - now()),
  ago: (at) => (now() - at < 60_000 ? "just now" : `${duration(now() - at, 1)} ago`),
};

const fullDate = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "long" });

function ticking(spelling, at) {
  const attributes = { datetime: new Date(at).toISOString(), title: fullDate.format(at), "data-spelling": spelling };
  return h("time", attributes, SPELLINGS[spelling](at));
}

export const ago = (stamp) => ticking("ago", Date.parse(stamp));

/** A fence is the board time of its grant, in microseconds. */
export const heldFor = (lease) => ticking("since", lease.fence / 1000);

/** A claim with no expiry runs to the year 9999. */
export const expires = (lease) => Boolean(lease.expires_at) && !lease.expires_at.startsWith("9999-");

export const timeLeft = (lease) => (expires(lease) ? ticking("until", Date.parse(lease.expires_at)) : "no limit");

setInterval(() => {
  for (const time of document.querySelectorAll("time[data-spelling]")) {
    const text = SPELLINGS[time.dataset.spelling](Date.parse(time.dateTime));
    if (time.textContent !== text) time.textContent = text;
  }
}, 1000);
