// What the person at this browser has chosen, kept in localStorage.

const DEFAULTS = { agent: "web", theme: "system", shortcuts: "on" };

export const preferences = Object.fromEntries(
  Object.entries(DEFAULTS).map(([name, fallback]) => [name, localStorage.getItem(`dibs.${name}`) ?? fallback]),
);

export function savePreferences(chosen) {
  for (const [name, fallback] of Object.entries(DEFAULTS)) {
    preferences[name] = chosen[name].trim() || fallback;
    localStorage.setItem(`dibs.${name}`, preferences[name]);
  }
  applyTheme();
}

export function applyTheme() {
  document.documentElement.dataset.theme = preferences.theme;
}
