package web_test

import "testing"

// The oracle is the browser's own JSON, on values that it holds exactly.
const rawJSONProperties = `import("/assets/js/rawjson.js").then(({ parseReply, encodeRequest, indent, mergePatch }) => {
	let seed = 1;
	const below = (n) => (seed = seed * 48271 % 2147483647) % n;
	const pick = (items) => items[below(items.length)];
	const several = (make) => Array.from({ length: below(4) }, make);
	const text = () => pick(["metadata", several(() => pick([...'"\\{}[],: \né😀a'])).join("")]);
	const object = (depth) => Object.fromEntries(several(() => [text(), value(depth)]));
	const value = (depth) => pick([text, () => below(99) / 4 - 9, () => true,
		...(depth ? [() => object(depth - 1), () => several(() => pick([null, value(depth - 1)]))] : [])])();
	const sorted = (members) => JSON.stringify(Object.entries(members).filter(([, v]) => v !== null).sort());

	for (let round = 0; round < 3000; round++) {
		const [a, b, title] = [object(3), object(3), text()];
		const raw = JSON.stringify(a);
		const reply = parseReply(JSON.stringify({ title, tags: ["metadata"], metadata: a }, null, below(2)));
		if (reply.metadata !== raw || reply.title !== title) return "parseReply: " + raw;
		if (encodeRequest({ title, metadata: raw }) !== JSON.stringify({ title, metadata: a })) return "encodeRequest: " + raw;
		if ((indent(raw) || "{}") !== JSON.stringify(a, null, 2)) return "indent: " + raw;
		const patch = JSON.parse(mergePatch(indent(raw), JSON.stringify(b)) || "{}");
		if (sorted({ ...a, ...patch }) !== sorted(b)) return "mergePatch: " + raw;
		try {
			return "accepted: " + mergePatch("", raw.slice(0, 1 + below(raw.length - 1)));
		} catch (error) {
			if (!(error instanceof SyntaxError)) throw error;
		}
	}
	return "ok";
})`

func TestMetadataTextAgreesWithJSON(t *testing.T) {
	t.Parallel()
	if verdict := newSite(t).visit("/").eval(rawJSONProperties); verdict != "ok" {
		t.Error(verdict)
	}
}
