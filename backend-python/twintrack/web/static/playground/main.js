// Starts the page, and shows the view that the address names.

import { startChat } from "./chat.js";
import { startExtract } from "./extract.js";
import { startParse } from "./parse.js";

// A view starts when it is first shown, so opening the parser calls no model.
const unstarted = new Map([
  ["chat", startChat],
  ["parse", startParse],
  ["extract", startExtract],
]);

function showView() {
  const name = ["#parse", "#extract"].includes(location.hash) ? location.hash.slice(1) : "chat";
  for (const view of document.querySelectorAll("[data-view]")) view.hidden = view.dataset.view !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.setAttribute("aria-current", link.hash === `#${name}` ? "page" : "false");
  }
  unstarted.get(name)?.();
  unstarted.delete(name);
}

addEventListener("hashchange", showView);
showView();
