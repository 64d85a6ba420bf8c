// The ways to say something: the message box, a question's button, Stop and New chat.

import { byId } from "./dom.js";

const box = byId("message");
const stopButton = byId("stop");

// In an input method, Enter and Escape belong to the candidates. Safari says so only by the key code.
const isComposing = (event) => event.isComposing || event.keyCode === 229;

export function startComposer({ ask, stop, startOver }) {
  byId("composer").onsubmit = (event) => {
    event.preventDefault();
    if (box.value.trim()) ask(box.value.trim());
    box.value = "";
    box.focus();
  };
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !isComposing(event) && !document.querySelector("dialog[open]")) stop();
  });
  box.onkeydown = (event) => {
    if (event.key === "Enter" && !event.shiftKey && !isComposing(event)) {
      event.preventDefault();
      box.form.requestSubmit();
    }
  };
  byId("thread").onclick = (event) => {
    const question = event.target.closest(".questions button");
    if (!question) return;
    // The button is about to go. After a tap the box is left alone, or a phone would open its keyboard.
    if (event.detail === 0) box.focus();
    ask(question.textContent);
  };
  stopButton.onclick = stop;
  byId("new-chat").onclick = () => {
    startOver();
    box.focus();
  };
}

export function showBusy(busy) {
  if (!busy && document.activeElement === stopButton) box.focus();
  stopButton.hidden = !busy;
}
