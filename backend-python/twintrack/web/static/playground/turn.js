// One turn on the page: the user's message, the assistant's reply, and the related questions.

import { announce, byId, element, fill, textsOf } from "./dom.js";
import { showFailure, streamInto, tryAgainButton } from "./outcome.js";
import { faultOfReply } from "./words.js";

export class Turn {
  #speaker = element("h3.eyebrow", {}, "Assistant");
  #thought = element("p", { dir: "auto" });
  #reasoning = element("details.reasoning", { hidden: true }, element("summary", {}, "Reasoning"), this.#thought);
  #text = element("p.text", { dir: "auto" });
  #outcome = element("div.outcome");
  #related = element("section.related");
  #root;

  constructor(message) {
    const said = element("p.message", { dir: "auto" }, message);
    const reply = element("div.reply", {}, this.#speaker, this.#reasoning, this.#text, this.#outcome);
    this.#root = element("article", {}, element("h3.unseen", {}, "You"), said, reply, this.#related);
    fill(this.#outcome, element("p", {}, "Waiting for the title…"));
    byId("turns").append(this.#root);
  }

  /** The reply, or as much of it as has come. */
  get text() {
    return this.#text.textContent;
  }

  async reply(messages, agent, signal) {
    if (agent) this.#speaker.textContent = agent.name;
    const onUpdate = ({ text, thought }) => {
      this.#text.textContent = text.trim();
      this.#thought.textContent = thought.trim();
      this.#reasoning.hidden = !thought.trim();
    };
    const done = await streamInto(this.#outcome, "Answering", "stream-chat", { messages }, { signal, onUpdate });
    const fault = faultOfReply(this.text, done.thought, done.meta.finish_reason);
    if (fault) throw new Error(fault);
    announce(this.text);
  }

  /** `enqueue` runs a second try in its turn among the chat's calls. */
  async suggest(messages, signal, enqueue) {
    const tryAgain = () => enqueue((later) => this.suggest(messages, later, enqueue));
    const [list, outcome] = [element("div.questions"), element("div.outcome")];
    fill(this.#related, element("h3.eyebrow", {}, "Related questions"), list, outcome);
    const draw = (questions, disabled) => {
      const button = (question) => element("button", { type: "button", dir: "auto", disabled }, question);
      fill(list, textsOf(questions).map(button));
    };
    const options = { signal, onUpdate: ({ partial }) => draw(partial?.questions, true) };
    try {
      const doing = "Thinking of questions";
      const { output, meta } = await streamInto(outcome, doing, "related-questions", { messages }, options);
      draw(output.questions, false);
      if (meta.reason !== "model_too_small") outcome.querySelector(".reason")?.after(tryAgainButton(tryAgain));
    } catch (error) {
      fill(list);
      showFailure(outcome, error, tryAgain);
    }
  }

  fail(error, tryAgain) {
    showFailure(this.#outcome, error, tryAgain);
  }

  /** Only the latest turn offers anything to do. */
  retire() {
    this.#related.remove();
    this.#outcome.querySelector("button")?.remove();
  }

  remove() {
    this.#root.remove();
  }
}
