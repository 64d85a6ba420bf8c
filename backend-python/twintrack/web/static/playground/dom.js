// Building elements. Strings only ever become text nodes, so markup in a model's or a user's text stays text.

export const byId = (id) => document.getElementById(id);

/** `element("p.hint", { dir: "auto" }, "text")`. The second argument sets properties; falsy children are left out. */
export function element(name, properties, ...children) {
  const [tag, ...classes] = name.split(".");
  const made = Object.assign(document.createElement(tag), properties);
  if (classes.length) made.className = classes.join(" ");
  fill(made, ...children);
  return made;
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat().filter(Boolean));
}

/** Say something to a screen reader. Streaming text is announced once, when it is whole. */
export function announce(words) {
  byId("announcer").textContent = words;
}

/** A partial field is whatever the model wrote, of any type. */
export const textOf = (value) => (typeof value === "string" ? value : "");
export const textsOf = (value) => [value].flat().filter(textOf);
