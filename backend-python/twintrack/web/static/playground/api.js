// The service's routes, with its token asked for when one is needed.

import * as twintrack from "../twintrack.js";
import { byId } from "./dom.js";
import { recall, remember } from "./storage.js";

let token = recall("sessionStorage", "token");
let asking = null; // Requests that are refused at the same time share one prompt.

export const stream = (route, body, options) => authorized(twintrack.stream, route, body, options);
export const post = (route, body, options) => authorized(twintrack.post, route, body, options);
export const get = (route) => authorized((url, _, options) => twintrack.get(url, options), route);

async function authorized(call, route, body, options) {
  for (;;) {
    const sent = token;
    try {
      return await call(`api/${route}`, body, { ...options, token });
    } catch (error) {
      if (error.code !== "unauthorized") throw error;
      if (token === sent && !(await (asking ??= askForToken()))) throw error;
    }
  }
}

/** Resolves to whether a token was given. */
function askForToken() {
  const dialog = byId("token-dialog");
  const form = dialog.querySelector("form");
  form.reset();
  form.onsubmit = (event) => {
    event.preventDefault();
    token = form.elements.token.value.trim();
    remember("sessionStorage", "token", token);
    dialog.close("given");
  };
  byId("cancel-token").onclick = () => dialog.close();
  byId("token-problem").textContent = token ? "That token was not accepted." : "";
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      asking = null;
      resolve(dialog.returnValue === "given");
    };
  });
}
