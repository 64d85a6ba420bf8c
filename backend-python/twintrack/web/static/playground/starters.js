// Starter questions for an empty chat, from each of the visitor's spaces in turn.

import { byId, element, fill } from "./dom.js";
import { showFailure, streamInto } from "./outcome.js";
import { currentSpaces } from "./spaces.js";

let asked = 0;

export async function suggestStarters(signal) {
  const [spaces, outcome] = [currentSpaces(), byId("starters-outcome")];
  const currentSpace = spaces[asked++ % spaces.length] ?? { label: "Everyday life" };
  try {
    const doing = `Thinking of questions for ${currentSpace.label}`;
    const { output } = await streamInto(outcome, doing, "starter-questions", { currentSpace }, { signal });
    const button = (question) => element("button", { type: "button", dir: "auto" }, question);
    if (output.questions.length) fill(byId("starters"), output.questions.map(button));
  } catch (error) {
    showFailure(outcome, error);
  }
}
