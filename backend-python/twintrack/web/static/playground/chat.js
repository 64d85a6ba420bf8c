// The conversation. Its calls go one after another, the title first, since a local model serves one at a time.

import { showBusy, startComposer } from "./composer.js";
import { byId, fill } from "./dom.js";
import { followThread, showEnd } from "./follow.js";
import { clearHeading, nameChat, offerRenaming } from "./heading.js";
import { instructions } from "./instructions.js";
import { startSpaces } from "./spaces.js";
import { suggestStarters } from "./starters.js";
import { holdTip, releaseTip, retryFailedTip, startTip } from "./tip.js";
import { Turn } from "./turn.js";

let history = [];
let naming = null;
let latest = null;
let request = null;
let settled = Promise.resolve();

export function startChat() {
  startSpaces();
  startComposer({ ask, stop: () => request?.abort(), startOver: () => next(clear) });
  byId("other-starters").onclick = () => next(suggestStarters);
  followThread();
  clear();
  startTip();
}

/** Stop what is running, and once it has left the page in order, do `work`. */
function next(work) {
  request?.abort();
  const mine = (request = new AbortController());
  holdTip();
  showBusy(true);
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
  next((signal) => converse(message, signal));
}

async function converse(message, signal) {
  byId("welcome").hidden = true;
  latest?.retire();
  const turn = (latest = new Turn(message));
  showEnd();
  const earlier = history;
  history = [...earlier, { role: "user", content: message }];
  try {
    if (!naming || naming.provisional) naming = await nameChat(history, signal);
    await turn.reply([instructions(message, naming.agent), ...history], naming.agent, signal);
  } catch (error) {
    turn.fail(error, () => {
      history = earlier;
      turn.remove();
      byId("thread").focus({ preventScroll: true });
      ask(message);
    });
    return;
  } finally {
    if (turn.text) history = [...history, { role: "assistant", content: turn.text }];
  }
  retryFailedTip();
  await turn.suggest(history, signal, next);
  offerNameAgain();
}

/** A title that fell back can be asked for again at once. One for a mere "hi" waits for the next message. */
function offerNameAgain(error) {
  if (!naming.fellBack) return;
  const again = (signal) => nameChat(history, signal).then((named) => void (naming = named), (failure) => failure);
  offerRenaming(error, () => next(async (signal) => offerNameAgain(await again(signal))));
}
