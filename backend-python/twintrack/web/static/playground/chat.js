// The conversation. Its calls go one after another, the title first, since a local model serves one at a time.

import { showBusy, startComposer } from "./composer.js";
import { byId, fill } from "./dom.js";
import { followThread, showEnd } from "./follow.js";
import { clearHeading, nameChat } from "./heading.js";
import { instructions } from "./instructions.js";
import { startSpaces } from "./spaces.js";
import { holdTip, releaseTip, startTip } from "./tip.js";
import { Turn } from "./turn.js";

let history = [];
let naming = null;
let latest = null;
let request = null;
let settled = Promise.resolve();

export function startChat() {
  startSpaces();
  startComposer({ ask, stop: () => request?.abort(), startOver: () => next(clear) });
  followThread();
  clear();
  startTip();
}

/** Stop what is running, and once it has left the page in order, do `work`. */
function next(work) {
  request?.abort();
  const mine = (request = new AbortController());
  holdTip();
  settled = settled
    .then(() => work(mine.signal))
    .catch(reportError)
    .then(() => {
      if (request !== mine) return;
      showBusy(false);
      releaseTip();
    });
}

function clear() {
  [history, naming, latest] = [[], null, null];
  clearHeading();
  fill(byId("turns"));
  byId("welcome").hidden = false;
}

function ask(message) {
  showBusy(true);
  next((signal) => converse(message, signal));
}

async function converse(message, signal) {
  byId("welcome").hidden = true;
  latest?.retire();
  const turn = (latest = new Turn(message));
  showEnd();
  const earlier = history;
  const asked = [...earlier, { role: "user", content: message }];
  try {
    naming ??= await nameChat(message, signal);
    await turn.reply([instructions(message, naming.agent), ...asked], naming.agent, signal);
  } catch (error) {
    turn.fail(error, () => {
      history = earlier;
      turn.remove();
      byId("thread").focus({ preventScroll: true });
      ask(message);
    });
    return;
  } finally {
    // Some providers insist that the roles alternate, so a message without any reply is left out.
    if (turn.text) history = [...asked, { role: "assistant", content: turn.text }];
  }
  await turn.suggest(turn.text ? history : asked, signal);
}
