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
    onUpdate?.(state);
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
  const button = tryAgain && tryAgainButton(tryAgain);
  fill(place, element(stopped ? "p.stopped" : "p.problem", {}, element("span", {}, words), button));
  announce(words);
}

export const tryAgainButton = (onclick) => element("button.quiet", { type: "button", onclick }, "Try again");

/** Say what was just lost, with a button that brings it back. */
export function offerUndo(place, words, undo) {
  const onclick = () => {
    fill(place);
    undo();
  };
  fill(place, element("span", {}, words), element("button.quiet", { type: "button", onclick }, "Undo"));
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

function taskOutcome({ meta, reply, thought }) {
  const facts = `${counted(meta.repairs.length, "repair")} · ${duration(meta.ms)}`;
  const tokens = meta.usage.total_tokens > 0 && counted(meta.usage.total_tokens, "token");
  const more = element(
    "div.more",
    {},
    element("p", {}, TRACKS[meta.track]),
    meta.repairs.length > 0 && repairList(meta.repairs),
    thought && !reply.includes(thought.trim()) && [element("p", {}, "In the reasoning channel:"), asSent(thought)],
    reply && asSent(reply),
    element("p", {}, [meta.model, counted(meta.attempts, "attempt"), tokens].filter(Boolean).join(" · ")),
  );
  return [
    element("details", {}, element("summary", {}, badge(meta.track), facts), more),
    meta.reason && element("p.reason", {}, reasonInWords(meta.reason)),
  ];
}

const asSent = (text) => element("pre", { tabIndex: 0 }, text);

function chatOutcome(meta) {
  const cut = meta.finish_reason === "length" && "cut off at the token limit";
  return element("p", {}, [meta.model, duration(meta.ms), cut].filter(Boolean).join(" · "));
}
