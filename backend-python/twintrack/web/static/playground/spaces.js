// The visitor's own spaces. They live in this browser and go with each request, so the service's database is not used.

import { announce, byId, element, fill } from "./dom.js";
import { offerUndo } from "./outcome.js";
import { editSpace } from "./space-editor.js";
import { recall, remember } from "./storage.js";

const EXAMPLES = [
  {
    label: "Cooking",
    description: "Recipes, baking and kitchen technique",
    agents: [
      { name: "Baker", description: "Bread, sourdough, cakes and pastry" },
      { name: "Chef", description: "Dinners, sauces and meal plans" },
    ],
  },
  {
    label: "Travel",
    description: "Trips, sights, flights and visas",
    agents: [
      { name: "Guide", description: "What to see in a city, and trip itineraries" },
      { name: "Visa Desk", description: "Passports, visas and entry rules" },
    ],
  },
  {
    label: "Programming",
    description: "Code, errors, Python and databases",
    agents: [
      { name: "Debugger", description: "Errors, crashes and debugging scripts" },
      { name: "Architect", description: "System design and choice of tools" },
    ],
  },
  { label: "Money", description: "Budgets, saving, investing and tax", agents: [] },
];

let spaces = stored() ?? EXAMPLES;
let chosen = {};

export const currentSpaces = () => spaces;

export function startSpaces() {
  byId("add-space").onclick = () => edit();
  byId("restore-spaces").onclick = () => {
    if (!confirm("Replace your spaces with the examples?")) return;
    keep(EXAMPLES);
    byId("add-space").focus();
  };
  // Another tab has changed them.
  addEventListener("storage", () => {
    spaces = stored() ?? EXAMPLES;
    draw();
  });
  draw();
}

export function markChosen(label, name) {
  chosen = { label, name };
  draw();
}

function stored() {
  const found = recall("localStorage", "spaces");
  return Array.isArray(found) && found.every(isSpace) ? found : null;
}

function isSpace(space) {
  const described = (thing, key) => typeof thing?.[key] === "string" && typeof thing.description === "string";
  return described(space, "label") && Array.isArray(space.agents) && space.agents.every((a) => described(a, "name"));
}

/** A space is known by its label, since another tab may change the list while the dialog is open. */
function edit(space) {
  const others = (label) => spaces.filter((each) => each.label !== label);
  const place = (index, added) => keep(others(added.label).toSpliced(index, 0, added));
  const taken = others(space?.label).map(({ label }) => label);
  editSpace(space, taken, (saved) => {
    const found = spaces.findIndex(({ label }) => label === space?.label);
    const index = found < 0 ? spaces.length : found;
    spaces = others(space?.label);
    if (saved) place(index, saved);
    else {
      keep(spaces);
      offerUndo(byId("deleted-space"), `Deleted ${space.label}.`, () => place(index, space));
    }
    (buttons()[index] ?? byId("add-space")).focus();
  });
}

function keep(changed) {
  spaces = changed;
  fill(byId("deleted-space"));
  remember("localStorage", "spaces", spaces);
  draw();
  announce("Your spaces are saved. They apply to the next new chat.");
}

const buttons = () => [...byId("space-list").querySelectorAll("button")];

function draw() {
  const focused = buttons().indexOf(document.activeElement);
  fill(byId("space-list"), spaces.map(row));
  buttons()[focused]?.focus();
  byId("restore-spaces").hidden = JSON.stringify(spaces) === JSON.stringify(EXAMPLES);
}

function row(space) {
  const { label, description, agents } = space;
  const current = label === chosen.label;
  const chip = ({ name }) => element(current && name === chosen.name ? "span.chosen" : "span", {}, name);
  const button = element(
    "button",
    { type: "button", onclick: () => edit(space) },
    element("strong", {}, label),
    element("span.edit", {}, "Edit"),
    description && element("span.hint", {}, description),
    agents.length > 0 && element("span.agents", {}, agents.map(chip)),
  );
  button.setAttribute("aria-current", current);
  return element("li", {}, button);
}
