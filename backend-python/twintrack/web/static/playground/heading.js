// The chat's title, emoji, space, agent and tags.

import { announce, byId, element, fill, textOf, textsOf } from "./dom.js";
import { showFailure, streamInto, tryAgainButton } from "./outcome.js";
import { currentSpaces, markChosen } from "./spaces.js";

const outcome = byId("title-outcome");

let shown = {};

export function clearHeading() {
  draw((shown = {}));
  fill(outcome);
  markChosen(null, null);
}

/** Title, file and tag the chat. Resolves to the `agent` that should answer, if any, and to how final that is. */
export async function nameChat(messages, signal) {
  const spaces = currentSpaces();
  const body = { messages, spaces, questions: 0 }; // Questions are better once the answer is there.
  // A checked field replaces the model's own text for it.
  const onUpdate = ({ partial, fields }) => {
    const written = partial ? { ...partial, spaceLabel: partial.space_label, agentName: partial.agent_name } : shown;
    draw({ ...written, ...fields });
  };
  try {
    const { output, meta } = await streamInto(outcome, "Naming the chat", "describe-chat", body, { signal, onUpdate });
    const { title, spaceLabel, agentName } = output;
    shown = { ...output, spaceLabel: spaceLabel ?? "None", agentName: agentName ?? "None" };
    markChosen(spaceLabel, agentName);
    // Tags alone are not worth another request before each answer.
    const failed = Object.keys(meta.failed).filter((name) => name !== "tags");
    const provisional = meta.provisional && (failed.length > 0 || !meta.failed.tags);
    if (provisional) outcome.append(element("p", {}, "This title is provisional. The next message replaces it."));
    announce(`Title: ${title}. Space: ${spaceLabel ?? "none"}. Agent: ${agentName ?? "none"}.`);
    const agent = spaces.find(({ label }) => label === spaceLabel)?.agents.find(({ name }) => name === agentName);
    return { agent, provisional, fellBack: failed.length > 0 };
  } finally {
    draw(shown);
  }
}

export function offerRenaming(error, tryAgain) {
  if (error) showFailure(outcome, error, tryAgain);
  else outcome.querySelector(".reason")?.after(tryAgainButton(tryAgain));
}

function draw({ title, emojis, spaceLabel, agentName, tags }) {
  byId("title").textContent = textOf(title) || "Untitled chat";
  byId("title").classList.toggle("untitled", !textOf(title));
  byId("emoji").textContent = textsOf(emojis)[0] ?? "";
  byId("space").textContent = textOf(spaceLabel);
  byId("agent").textContent = textOf(agentName) || "…";
  byId("route").hidden = !textOf(spaceLabel);
  fill(byId("tags"), textsOf(tags).map((tag) => element("span", { dir: "auto" }, tag)));
}
