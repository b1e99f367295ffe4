// Turns what is typed in the search box into the filters of a list.

import { orMissing, read } from "./api.js";

const QUALIFIER = /(?<=^|\s)(tag|agent):(?:"([^"]*)"|(\S*))/g;
const ID_PREFIX = /^[0-9a-f][0-9a-f-]{5,35}$/i;

export function filtersOf(query = "") {
  const filters = {};
  const text = query.replace(QUALIFIER, (_, name, quoted, bare) => {
    const value = quoted ?? bare;
    if (value && name === "tag") (filters.tags ??= []).push(value);
    else if (value) filters.held_by = value;
    return "";
  }).trim();
  return text ? { ...filters, text } : filters;
}

export const tagQuery = (tag) => (/\s/.test(tag) ? `tag:"${tag}"` : `tag:${tag}`);

/** Returns the task whose id begins with the query, or null. A list's text filter leaves ids out. */
export async function taskWithId(query = "") {
  if (!ID_PREFIX.test(query.trim())) return null;
  return read("task_get", { task_id: query.trim() }).then((reply) => reply.task, orMissing);
}
