// The chat's title, emoji, space, agent and tags.

import { announce, byId, element, fill, textOf, textsOf } from "./dom.js";
import { showFailure, streamInto, tryAgainButton } from "./outcome.js";
import { currentSpaces, markChosen } from "./spaces.js";

const outcome = byId("title-outcome");

let shown = {};

export function clearHeading() {
  draw((shown = {}));
  for (const place of [outcome, byId("tags"), byId("tags-outcome")]) fill(place);
  markChosen(null, null);
}

/** Title and file the chat. Resolves to the `agent` that should answer, if any, and to how final the title is. */
export async function nameChat(messages, signal) {
  const spaces = currentSpaces();
  const body = { messages, spacesWithAgents: spaces };
  const onUpdate = ({ partial }) =>
    draw(partial ? { ...partial, space: partial.space_label, agent: partial.agent_name } : shown);
  try {
    const options = { signal, onUpdate };
    const { output, meta } = await streamInto(outcome, "Naming the chat", "title-space-agent", body, options);
    const { title, emojis, spaceLabel, agentName } = output;
    shown = { title, emojis, space: spaceLabel ?? "None", agent: agentName ?? "None" };
    markChosen(spaceLabel, agentName);
    if (meta.provisional) outcome.append(element("p", {}, "This title is provisional. The next message replaces it."));
    announce(`Title: ${title}. Space: ${spaceLabel ?? "none"}. Agent: ${agentName ?? "none"}.`);
    const agent = spaces.find(({ label }) => label === spaceLabel)?.agents.find(({ name }) => name === agentName);
    return { agent, provisional: meta.provisional, fellBack: meta.track === "fallback" };
  } finally {
    draw(shown);
  }
}

export function offerRenaming(error, tryAgain) {
  if (error) showFailure(outcome, error, tryAgain);
  else outcome.querySelector(".reason")?.after(tryAgainButton(tryAgain));
}

/** Tags cost a call, which a local model would make the next reply wait for, so they come on request. */
export function offerTags(currentMessages, enqueue) {
  const [tags, place] = [byId("tags"), byId("tags-outcome")];
  const button = element("button.quiet", { type: "button", onclick: () => enqueue(load) }, "Suggest tags");
  async function load(signal) {
    try {
      const { output } = await streamInto(place, "Tagging", "tags", { messages: currentMessages() }, { signal });
      if (output.tags.length) fill(tags, output.tags.map((tag) => element("span", { dir: "auto" }, tag)));
    } catch (error) {
      showFailure(place, error);
    }
  }
  if (!tags.hasChildNodes()) fill(tags, button);
}

function draw({ title, emojis, space, agent }) {
  byId("title").textContent = textOf(title) || "Untitled chat";
  byId("title").classList.toggle("untitled", !textOf(title));
  byId("emoji").textContent = textsOf(emojis)[0] ?? "";
  byId("space").textContent = textOf(space);
  byId("agent").textContent = textOf(agent) || "…";
  byId("route").hidden = !textOf(space);
}
