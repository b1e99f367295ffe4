// Reads the board's server-sent events. EventSource cannot send a token.

import { Refusal, request } from "./api.js";

// The server sends a comment every 15 seconds, so a longer silence is a dead line.
const SILENCE_MS = 40_000;

/**
 * Yields 0 once the stream is open, and then how many events came with each
 * read. Their content is not needed: the page reads afresh whatever it shows.
 */
export async function* eventCounts(after, signal) {
  const hangUp = new AbortController();
  let watchdog;
  const heard = () => {
    clearTimeout(watchdog);
    watchdog = setTimeout(() => hangUp.abort(), SILENCE_MS);
  };
  try {
    heard();
    const response = await request(`v1/events?after=${after}`, { signal: AbortSignal.any([signal, hangUp.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    let unfinished = "";
    for (let count = 0; ; ) {
      yield count;
      const { value, done } = await reader.read().catch(() => ({ done: true }));
      if (done) return;
      heard();
      const blocks = (unfinished + value).split("\n\n");
      unfinished = blocks.pop();
      const failure = blocks.find((block) => /^event: error$/m.test(block));
      if (failure) throw new Refusal(JSON.parse(/^data: (.*)$/m.exec(failure)[1]));
      count = blocks.filter((block) => /^data:/m.test(block)).length;
    }
  } finally {
    clearTimeout(watchdog);
    hangUp.abort();
  }
}
