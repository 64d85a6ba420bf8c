// Web storage, which a browser may block or find full. The page then works on, and forgets when it is reloaded.

export function recall(storage, key) {
  try {
    return JSON.parse(window[storage].getItem(`twintrack.${key}`));
  } catch {
    return null;
  }
}

export function remember(storage, key, value) {
  try {
    window[storage].setItem(`twintrack.${key}`, JSON.stringify(value));
  } catch {
    // The caller keeps its own copy.
  }
}
