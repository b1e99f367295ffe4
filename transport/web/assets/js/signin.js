// Asks for a bearer token.

import { read, token } from "./api.js";
import { h } from "./dom.js";
import { openForm } from "./form.js";

/** Asks for a token that the server knows, and then calls done. */
export function signIn(done) {
  const wasRefused = Boolean(token.get());
  token.forget();
  openForm({
    name: "sign-in",
    title: "Sign in",
    intro: h("p", wasRefused ? "The server no longer accepts your token. " : "This server needs an access token. ",
      "Whoever runs it can give you one from its token file."),
    // A header cannot carry other characters.
    fields: [{ name: "token", label: "Access token", type: "password", required: true, pattern: "\\s*[!-~]+\\s*", hint: "Kept in this tab until you close it" }],
    action: "Sign in",
    dismiss: null,
    compulsory: true,
    async submit(values) {
      token.set(values.token.trim());
      try {
        await read("board_list");
      } catch (error) {
        token.forget();
        throw Object.assign(error, { field: "token" });
      }
      done();
    },
  });
}
