// A browser client for twintrack. It imports nothing: copy this file into your own frontend.
//
//   const done = await stream(`${service}/api/title`, { message }, { onUpdate: ({ partial }) => show(partial) });
//   done.output.title;

/** `code` is the service's own, or one of `aborted`, `network`, `ended_early`, `bad_reply` and `http_error`. */
export class TwintrackError extends Error {
  name = "TwintrackError";

  constructor(message, code, { status, cause, warnings = [] } = {}) {
    super(message, { cause });
    this.code = code;
    this.status = status;
    this.warnings = warnings;
  }
}

/**
 * Read a route's event stream, and resolve to its `done` event: `{ content, thought, output, meta }`.
 *
 * `onUpdate` gets all that has come so far, `{ text, thought, partial, fields, retry }`. When a new attempt begins, the
 * first three are empty again and `retry` is the reason, so a view that draws what it is given needs no code for
 * retries. `fields` holds those that are whole and checked, and they stay.
 */
export async function stream(url, body, { onUpdate, ...options } = {}) {
  const response = await send(url, { ...body, stream: true }, options);
  const empty = { text: "", thought: "", partial: null, fields: {}, retry: null };
  let state = empty;
  for await (const line of linesOf(response, options.signal)) {
    if (!line.startsWith("data:")) continue;
    const event = objectIn(line.slice("data:".length));
    if (event.type === "done") return event;
    if (event.type === "error") throw new TwintrackError(event.error, event.code);
    if (event.type === "retry") state = { ...empty, fields: state.fields, retry: event.reason };
    else if (event.type === "field") state = { ...state, fields: { ...state.fields, [event.name]: event.value } };
    else if (event.type === "partial") state = { ...state, partial: event.output };
    else if (event.type === "text") state = { ...state, text: state.text + event.content };
    else if (event.type === "thought") state = { ...state, thought: state.thought + event.content };
    else continue;
    onUpdate?.(state);
  }
  throw endedEarly(options.signal);
}

/** Call a route without streaming, and resolve to its JSON. `reviver` is that of `JSON.parse`. */
export async function post(url, body, { reviver, ...options } = {}) {
  const response = await send(url, body, options);
  const text = await response.text().catch((cause) => Promise.reject(endedEarly(options.signal, cause)));
  return objectIn(text, reviver);
}

/** Read a route that takes no body, such as `/api/spaces`. */
export const get = (url, options) => post(url, undefined, options);

async function send(url, body, { token, headers, signal }) {
  const request = { method: body === undefined ? "GET" : "POST", headers: new Headers(headers), body: JSON.stringify(body), signal };
  if (!request.headers.has("Content-Type")) request.headers.set("Content-Type", "application/json");
  if (token && !request.headers.has("Authorization")) request.headers.set("Authorization", `Bearer ${token}`);
  const response = await fetch(url, request).catch((cause) => {
    throw aborted(signal) ?? new TwintrackError("The service cannot be reached.", "network", { cause });
  });
  if (response.ok) return response;
  const { status } = response;
  const said = await response.json().catch(() => null); // A proxy's error is seldom JSON.
  const message = typeof said?.error === "string" ? said.error : `The service answered with HTTP ${status}.`;
  throw aborted(signal) ?? new TwintrackError(message, said?.code ?? "http_error", { status, warnings: said?.warnings });
}

/** A chunk may end anywhere, even inside a character. */
async function* linesOf(response, signal) {
  if (!response.body) return;
  const reader = response.body.getReader();
  const decoder = new TextDecoder();
  let unfinished = "";
  try {
    for (;;) {
      const { value, done } = await reader.read().catch((cause) => Promise.reject(endedEarly(signal, cause)));
      if (done) return;
      const lines = decoder.decode(value, { stream: true }).split(/[\r\n]/);
      lines[0] = unfinished + lines[0];
      unfinished = lines.pop();
      for (const line of lines) {
        if (signal?.aborted) return;
        yield line;
      }
    }
  } finally {
    reader.cancel().catch(() => {}); // Closing the connection is what stops the model.
  }
}

function objectIn(text, reviver) {
  try {
    return Object(JSON.parse(text, reviver));
  } catch (cause) {
    throw new TwintrackError("The service sent something other than JSON.", "bad_reply", { cause });
  }
}

function endedEarly(signal, cause) {
  return aborted(signal) ?? new TwintrackError("The connection ended before the reply did.", "ended_early", { cause });
}

function aborted(signal) {
  return signal?.aborted ? new TwintrackError("The request was stopped.", "aborted", { cause: signal.reason }) : null;
}
