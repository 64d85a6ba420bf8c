// The line under each result: waiting, then its track, repairs and time, or what went wrong.

import * as api from "./api.js";
import { announce, element, fill } from "./dom.js";
import { TRACKS, counted, duration, errorInWords, reasonInWords, repairInWords } from "./words.js";

/** Stream a route, keep `place` up to date, and resolve to the `done` event. A failure is the caller's to show. */
export async function streamInto(place, doing, route, body, { signal, onUpdate }) {
  const words = element("span", {}, `${doing}…`);
  const patience = element("span.patience", {}, "A local model can take a while, especially the first time.");
  fill(place, element("p.waiting", {}, words, patience));
  const update = (state) => {
    patience.remove();
    if (state.retry) words.textContent = `${reasonInWords(state.retry)} Asking again…`;
    onUpdate(state);
  };
  try {
    const done = await api.stream(route, body, { signal, onUpdate: update });
    fill(place, done.meta.track ? taskOutcome(done) : chatOutcome(done.meta));
    return done;
  } catch (error) {
    fill(place);
    throw error;
  }
}

export function showFailure(place, error, tryAgain) {
  const stopped = error.code === "aborted";
  const words = stopped ? "Stopped." : errorInWords(error);
  const button = tryAgain && element("button.quiet", { type: "button", onclick: tryAgain }, "Try again");
  fill(place, element(stopped ? "p.stopped" : "p.problem", {}, element("span", {}, words), button));
  announce(words);
}

export const badge = (name) => element(`span.badge.${name}`, {}, name);

export function repairList(repairs) {
  const row = ({ kind, path }) =>
    element(
      "li",
      {},
      element("span", {}, repairInWords(kind)),
      element("code", {}, path === "$" ? kind : `${kind} at ${path}`),
    );
  return element("ul.repairs", {}, repairs.map(row));
}

function taskOutcome({ meta, content }) {
  const facts = `${counted(meta.repairs.length, "repair")} · ${duration(meta.ms)}`;
  const tokens = meta.usage.total_tokens > 0 && counted(meta.usage.total_tokens, "token");
  const more = element(
    "div.more",
    {},
    element("p", {}, TRACKS[meta.track]),
    meta.repairs.length > 0 && repairList(meta.repairs),
    content && element("pre", { tabIndex: 0 }, content),
    element("p", {}, [meta.model, counted(meta.attempts, "attempt"), tokens].filter(Boolean).join(" · ")),
  );
  return [
    element("details", {}, element("summary", {}, badge(meta.track), facts), more),
    meta.reason && element("p.reason", {}, reasonInWords(meta.reason)),
  ];
}

function chatOutcome(meta) {
  const cut = meta.finish_reason === "length" && "cut off at the token limit";
  return element("p", {}, [meta.model, duration(meta.ms), cut].filter(Boolean).join(" · "));
}
