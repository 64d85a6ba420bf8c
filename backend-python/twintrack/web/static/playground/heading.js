// The chat's title, emoji, space and agent.

import { announce, byId, fill, textOf, textsOf } from "./dom.js";
import { streamInto } from "./outcome.js";
import { currentSpaces, markChosen } from "./spaces.js";

const outcome = byId("title-outcome");

export function clearHeading() {
  draw({});
  fill(outcome);
  markChosen(null, null);
}

/** Title and file the chat. Resolves to `{ agent }`: the agent that should answer, if there is one. */
export async function nameChat(message, signal) {
  const spaces = currentSpaces();
  const body = { message, spacesWithAgents: spaces };
  const onUpdate = ({ partial }) =>
    draw({ title: partial?.title, emojis: partial?.emojis, space: partial?.space_label, agent: partial?.agent_name });
  try {
    const { output } = await streamInto(outcome, "Naming the chat", "title-space-agent", body, { signal, onUpdate });
    const { title, emojis, spaceLabel, agentName } = output;
    draw({ title, emojis, space: spaceLabel ?? "None", agent: agentName ?? "None" });
    markChosen(spaceLabel, agentName);
    announce(`Title: ${title}. Space: ${spaceLabel ?? "none"}. Agent: ${agentName ?? "none"}.`);
    const space = spaces.find(({ label }) => label === spaceLabel);
    return { agent: space?.agents.find(({ name }) => name === agentName) };
  } catch (error) {
    clearHeading();
    throw error;
  }
}

function draw({ title, emojis, space, agent }) {
  byId("title").textContent = textOf(title) || "Untitled chat";
  byId("title").classList.toggle("untitled", !textOf(title));
  byId("emoji").textContent = textsOf(emojis)[0] ?? "";
  byId("space").textContent = textOf(space);
  byId("agent").textContent = textOf(agent) || "…";
  byId("route").hidden = !textOf(space);
}
