// Calls the HTTP API of the board that the page's URL names.

import { noteDateHeader } from "./clock.js";
import { preferences } from "./preferences.js";
import { encodeRequest, parseReply } from "./rawjson.js";

const TOKEN_KEY = "dibs.token";
const TIMEOUT_MS = 30_000;

/** The bearer token lasts as long as the tab, and travels only in a header. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/** An error in the API's shape: a code, a message, and perhaps the field at fault. */
export class Refusal extends Error {
  constructor({ message, ...details }) {
    super(message);
    Object.assign(this, details);
  }
}

const unreachable = () => new Refusal({ code: "unreachable", message: `Nothing answers at ${location.host}.` });

/** Returns a successful response, or throws a Refusal. */
export async function request(path, options) {
  const headers = { ...options.headers, ...(token.get() && { Authorization: `Bearer ${token.get()}` }) };
  const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(() => null);
  if (!response) throw unreachable();
  noteDateHeader(response.headers.get("Date"));
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw refusal?.code ? new Refusal(refusal) : unreachable(); // such as a proxy's error page
}

/** Carries an operation out. A read made this way sees every earlier write. */
export async function call(operation, args) {
  const response = await request(`v1/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: encodeRequest(args),
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  return parseReply(await response.text().catch(() => Promise.reject(unreachable())));
}

/** Reads the node's own copy, which costs no log entry. Events say when to read again. */
export const read = (operation, args) => call(operation, { ...args, stale: true });

// The write whose outcome is not known. Sent again, it keeps its id and so happens once.
let inDoubt = null;

export async function write(operation, args) {
  const signed = { ...args, agent: preferences.agent };
  const content = JSON.stringify([operation, signed]);
  if (inDoubt?.content !== content) inDoubt = { content, id: crypto.getRandomValues(new Uint32Array(6)).join("-") };
  try {
    const reply = await call(operation, { ...signed, request_id: inDoubt.id });
    inDoubt = null;
    return reply;
  } catch (error) {
    if (error.code === "unreachable" || error.code === "outcome_unknown") {
      error.message = "No answer came, so this may or may not have happened. Sending it again unchanged is safe.";
    } else if (error.code !== "unavailable") {
      inDoubt = null;
    }
    throw error;
  }
}

/** For catch: turns a missing or ambiguous task into null. */
export function orMissing(error) {
  if (error.code === "task_not_found" || error.code === "ambiguous_id") return null;
  throw error;
}
