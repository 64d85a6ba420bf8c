// Keeps the end of the thread in view as it grows, unless the reader has scrolled away from it.

import { byId } from "./dom.js";

const NEAR = 48; // Pixels.

export function showEnd() {
  byId("thread-end").scrollIntoView({ block: "nearest" });
}

export function followThread() {
  let height = 0;
  const observer = new MutationObserver(() => {
    const grown = byId("conversation").offsetHeight && byId("turns").offsetHeight - height;
    const hidden = byId("thread-end").getBoundingClientRect().top - byId("composer").getBoundingClientRect().top;
    height += grown;
    if (grown > 0 && hidden > -NEAR && hidden - grown < NEAR) showEnd();
  });
  observer.observe(byId("turns"), { childList: true, subtree: true });
}
