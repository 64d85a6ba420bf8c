// The daily tip. A local model serves one call at a time, so the tip gives way to the chat.

import { announce, byId, element, fill, textOf } from "./dom.js";
import { showFailure, streamInto } from "./outcome.js";

const text = byId("tip-text");
const outcome = byId("tip-outcome");

let request = null;
let wanted = false;
let held = false;

export function startTip() {
  byId("another-tip").onclick = want;
  want();
}

export function holdTip() {
  held = true;
  request?.abort();
}

export function releaseTip() {
  held = false;
  load();
}

/** The model has just answered, so whatever failed the tip has likely passed. */
export function retryFailedTip() {
  if (outcome.querySelector(".problem")) want();
}

function want() {
  wanted = true;
  load();
}

async function load() {
  if (request || !wanted) return;
  text.textContent = "";
  if (held) return fill(outcome, element("p", {}, "The chat goes first; the tip will follow."));
  request = new AbortController();
  const onUpdate = ({ partial }) => (text.textContent = textOf(partial?.tip));
  const body = { userLocale: navigator.language };
  try {
    const done = await streamInto(outcome, "Finding a tip", "daily-tip", body, { signal: request.signal, onUpdate });
    text.textContent = done.output.tip;
    announce(`Daily tip: ${done.output.tip}`);
    wanted = false;
  } catch (error) {
    text.textContent = "";
    wanted = error.code === "aborted";
    if (!wanted) showFailure(outcome, error, want);
  }
  request = null;
  load();
}
