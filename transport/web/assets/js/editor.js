// The forms that create and edit a task.

import { call, Refusal, write } from "./api.js";
import { h } from "./dom.js";
import { openForm, showRefusal } from "./form.js";
import { clip, facts } from "./parts.js";
import { indent, mergePatch } from "./rawjson.js";
import { go } from "./route.js";

const MAX_DEPENDENCIES = 1000; // listed in the form; any others are left as they are

const FIELDS = [
  { name: "title", label: "Title", required: true, pattern: ".*\\S.*" },
  { name: "description", label: "Description", rows: 3 },
  { name: "tags", label: "Tags", hint: "Separated by commas", half: true },
  { name: "key", label: "Key", hint: "A unique name of your own", half: true },
  { name: "priority", label: "Priority", type: "number", hint: "Higher is pulled first", placeholder: "0", half: true },
  { name: "max_attempts", label: "Attempts allowed", type: "number", min: 1, hint: "Before it is parked", placeholder: "5", half: true },
  { name: "depends_on", label: "Depends on", rows: 2, hint: "One id or key on each line", half: true, class: "mono" },
  { name: "paths", label: "Paths", rows: 2, hint: "One file or folder on each line", half: true, class: "mono" },
  { name: "parent_task_id", label: "Parent", hint: "An id or key", half: true, class: "mono" },
];
const TYPE = { name: "task_type", label: "Type", options: ["task", "epic", "gate"], value: "task", hint: "Only a task is pulled", half: true };
const METADATA = { name: "metadata", label: "Metadata", rows: 3, hint: "A JSON object", class: "mono", spellcheck: "false" };
const EDITABLE = [...FIELDS, METADATA];

const split = (text, separator) => text.split(separator).map((item) => item.trim()).filter(Boolean);
const without = (items, others) => items.filter((item) => !others.includes(item));

function metadataPatch(before, after) {
  try {
    return mergePatch(before, after);
  } catch (error) {
    throw new Refusal({ field: "metadata", message: `Metadata must be a JSON object, such as {"project": "atlas"}: ${error.message}` });
  }
}

// Turns the form's text into the arguments that create and update share.
function argumentsOf(values) {
  return {
    ...values,
    key: values.key.trim(),
    parent_task_id: values.parent_task_id.trim(),
    priority: Number(values.priority),
    max_attempts: Number(values.max_attempts || 5),
    tags: split(values.tags, ","),
    paths: split(values.paths, "\n"),
    depends_on: split(values.depends_on, "\n"),
  };
}

export function createTask() {
  openForm({
    name: "create-task",
    title: "New task",
    fields: [...FIELDS, TYPE, METADATA],
    action: "Create task",
    async submit(values) {
      const { task, created } = await write("task_create", { ...argumentsOf(values), metadata: metadataPatch("", values.metadata) });
      if (!created) throw new Refusal({ field: "key", message: `That key belongs to “${clip(task.title, 80)}”. Nothing was created.` });
      go({ task: task.id });
      return "Task created";
    },
  });
}

// Reads a task's stamp, and its fields as the form's controls will give them back.
async function readVersion(id) {
  const { task } = await call("task_get", { task_id: id });
  const { edges } = await call("edge_list", { task_id: id, direction: "incoming", types: ["blocks", "waits_on_gate"], limit: MAX_DEPENDENCIES });
  const text = {
    ...task,
    tags: task.tags.join(", "),
    paths: task.paths.join("\n"),
    depends_on: edges.map((edge) => edge.from_task_id).join("\n"),
    metadata: indent(task.metadata),
  };
  const inControl = ({ name, rows }) => [name, String(text[name] ?? "").replace(/\r\n?|\n/g, rows ? "\n" : " ")];
  return { stamp: task.updated_at, values: Object.fromEntries(EDITABLE.map(inControl)) };
}

// Returns the arguments of an update that touches only what the person changed.
async function changesBetween(before, after) {
  const [was, is] = [argumentsOf(before), argumentsOf(after)];
  const changes = {};
  for (const { name } of EDITABLE.filter(({ name }) => before[name] !== after[name])) {
    if (name === "depends_on") {
      // As ids, or naming a dependency by its key instead would remove it.
      const ids = is.depends_on.length ? (await call("task_resolve", { task_ids: is.depends_on })).task_ids : [];
      changes.add_depends_on = without(ids, was.depends_on);
      changes.remove_depends_on = without(was.depends_on, ids);
    } else if (!String(is[name]).trim()) {
      (changes.clear ??= []).push(name);
    } else if (name === "tags") {
      changes.add_tags = without(is.tags, was.tags);
      changes.remove_tags = without(was.tags, is.tags);
    } else {
      changes[name] = name === "metadata" ? metadataPatch(was.metadata, is.metadata) : is[name];
    }
  }
  return changes;
}

// Brings someone else's changes into the fields that the person left alone, and says what happened.
function mergeInto(form, base, theirs) {
  const changed = EDITABLE.filter(({ name }) => theirs.values[name] !== base.values[name]);
  const contested = changed.filter(({ name }) => form.elements[name].value !== base.values[name]);
  for (const { name } of without(changed, contested)) form.elements[name].value = theirs.values[name];
  // Metadata is saved as its difference from the base, which spares the keys that only they touched.
  const metadata = contested.includes(METADATA) ? base.values.metadata : theirs.values.metadata;
  Object.assign(base, { stamp: theirs.stamp, values: { ...theirs.values, metadata } });
  const names = changed.map(({ label }) => label.toLowerCase()).join(", ");
  return [
    h("p", h("strong", "Not saved: someone changed this task while you were editing"), names ? ` (${names}).` : "."),
    h("p", "Your edits are still in the form. Save again to apply them to the new version", contested.length ? ", over these values:" : "."),
    contested.length && facts(contested.map(({ name, label }) => [label, clip(theirs.values[name], 300) || "(empty)"])),
  ];
}

export async function editTask(id) {
  const base = await readVersion(id).catch(showRefusal);
  if (!base) return;
  openForm({
    name: "edit-task",
    title: "Edit task",
    fields: EDITABLE.map((field) => ({ ...field, value: base.values[field.name] })),
    action: "Save",
    async submit(values, form) {
      const changes = await changesBetween(base.values, values);
      if (Object.values(changes).every((value) => value.length === 0)) return "Nothing to save";
      try {
        await write("task_update", { ...changes, task_id: id, expected_updated_at: base.stamp });
      } catch (error) {
        if (error.code === "version_conflict") error.content = mergeInto(form, base, await readVersion(id));
        throw error;
      }
      return "Task saved";
    },
  });
}
