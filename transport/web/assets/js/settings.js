// The settings form, which also lists the keys.

import { token } from "./api.js";
import { h } from "./dom.js";
import { openForm } from "./form.js";
import { button, facts } from "./parts.js";
import { preferences, savePreferences } from "./preferences.js";

const KEYS = [
  [["/"], "Search"],
  [["n"], "New task"],
  [["e"], "Edit the open task"],
  [["b"], "Switch board"],
  [["1", "2", "3", "4"], "Board, holders, graph, cluster"],
  [["←", "↑", "↓", "→"], "Move between cards"],
  [["Ctrl", "Enter"], "Submit a form"],
  [["Esc"], "Close, or clear the search"],
  [["?"], "These settings"],
];

function signOut() {
  token.forget();
  location.reload();
}

export function openSettings() {
  openForm({
    name: "settings-form",
    title: "Settings",
    fields: [
      { name: "agent", label: "Act as", hint: "The name that history shows for your changes", maxlength: 64 },
      { name: "theme", label: "Theme", options: ["system", "light", "dark"], half: true },
      { name: "shortcuts", label: "Single-key shortcuts", options: ["on", "off"], half: true },
    ].map((field) => ({ ...field, value: preferences[field.name] })),
    outro: [
      facts(KEYS.map(([keys, meaning]) => [keys.map((key) => h("kbd", key)), meaning])),
      token.get() && h("p", button("Sign out, or change the token", signOut, { id: "sign-out" })),
    ],
    action: "Save",
    submit: savePreferences,
  });
}
