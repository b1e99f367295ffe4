// Handles metadata as JSON text. A JavaScript number would round an integer
// past 2^53, and an object would reorder its keys.

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
const NESTING = new Map([["{", 1], ["[", 1], ["}", -1], ["]", -1]]);

const tokenize = (text) => text.match(TOKEN) ?? [];

// Returns the index after the value that begins at start.
function endOfValue(tokens, start) {
  let end = start;
  let depth = 0;
  do depth += NESTING.get(tokens[end++]) ?? 0;
  while (depth > 0 && end < tokens.length);
  return end;
}

/** Parses a reply, leaving the value of each "metadata" member as JSON text. */
export function parseReply(text) {
  if (!text.includes('"metadata"')) return JSON.parse(text);
  const tokens = tokenize(text);
  const kept = [];
  for (let i = 0; i < tokens.length; ) {
    const isMetadata = tokens[i - 2] === '"metadata"' && tokens[i - 1] === ":" && tokens[i] === "{";
    const end = isMetadata ? endOfValue(tokens, i) : i + 1;
    kept.push(isMetadata ? JSON.stringify(tokens.slice(i, end).join("")) : tokens[i]);
    i = end;
  }
  return JSON.parse(kept.join(""));
}

/** Encodes a request whose metadata, if any, is the text of a JSON object. */
export function encodeRequest({ metadata, ...rest }) {
  const text = JSON.stringify(rest);
  return metadata ? `${text.slice(0, -1)},"metadata":${metadata}}` : text;
}

/** Lays an object's text out for people. An empty object gives no text. */
export function indent(text) {
  const tokens = tokenize(text ?? "");
  if (tokens.length <= 2) return "";
  let depth = 0;
  return tokens.map((token, i) => {
    const follows = tokens[i - 1];
    const opened = NESTING.get(follows) === 1;
    const closes = NESTING.get(token) === -1;
    depth += opened - closes;
    if (opened !== closes || follows === ",") return `\n${"  ".repeat(depth)}${token}`;
    return follows === ":" ? ` ${token}` : token;
  }).join("");
}

// Maps each key to the text of its value, and throws unless text is blank or an object.
function members(text) {
  const tokens = tokenize(text);
  if (text.trim()) JSON.parse(text);
  if (tokens.length && tokens[0] !== "{") throw new SyntaxError("it does not begin with {");
  const found = new Map();
  for (let i = 1; i < tokens.length - 1; ) {
    const key = JSON.parse(tokens[i]);
    if (found.has(key)) throw new SyntaxError(`it has the key ${tokens[i]} twice`);
    const end = endOfValue(tokens, i + 2);
    found.set(key, tokens.slice(i + 2, end).join(""));
    i = end + 1;
  }
  return found;
}

/** Returns the object that, merged by key, turns before into after; or no text if they are equal. */
export function mergePatch(before, after) {
  const [was, is] = [members(before), members(after)];
  const changes = [...new Set([...is.keys(), ...was.keys()])]
    .filter((key) => was.get(key) !== is.get(key))
    .map((key) => `${JSON.stringify(key)}:${is.get(key) ?? "null"}`);
  return changes.length ? `{${changes.join(",")}}` : "";
}
