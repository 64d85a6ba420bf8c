// The dialog in which one space is added, changed or deleted.

import { byId, element, fill } from "./dom.js";

const dialog = byId("space-dialog");
const form = dialog.querySelector("form");
const rows = byId("agent-rows");

/** Without a `space`, a new one. `replaceWith` gets the saved space, or no argument if it is deleted. */
export function editSpace(space, takenLabels, replaceWith) {
  byId("space-dialog-heading").textContent = space ? "Edit this space" : "Add a space";
  byId("space-problem").textContent = "";
  form.elements.label.value = space?.label ?? "";
  form.elements.description.value = space?.description ?? "";
  fill(rows, space?.agents.map(agentRow));

  byId("add-agent").onclick = () => rows.appendChild(agentRow({ name: "", description: "" })).firstChild.focus();
  byId("cancel-space").onclick = () => dialog.close();
  byId("delete-space").hidden = !space;
  byId("delete-space").onclick = () => {
    dialog.close();
    replaceWith();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    const edited = spaceInForm();
    const problem = problemWith(edited, takenLabels);
    byId("space-problem").textContent = problem;
    if (problem) return;
    dialog.close();
    replaceWith(edited);
  };
  dialog.showModal();
}

function agentRow({ name, description }) {
  const remove = () => {
    row.remove();
    byId("add-agent").focus();
  };
  const row = element(
    "div.agent-row",
    {},
    element("input", { value: name, maxLength: 100, placeholder: "Name", ariaLabel: "Agent’s name" }),
    element("input", { value: description, maxLength: 500, placeholder: "Good at", ariaLabel: "Agent’s speciality" }),
    element("button.quiet", { type: "button", onclick: remove, ariaLabel: "Remove this agent" }, "Remove"),
  );
  return row;
}

function spaceInForm() {
  const agents = [...rows.children]
    .map(({ children: [name, description] }) => ({ name: name.value.trim(), description: description.value.trim() }))
    .filter(({ name, description }) => name || description);
  return { label: form.elements.label.value.trim(), description: form.elements.description.value.trim(), agents };
}

function problemWith({ label, agents }, takenLabels) {
  const names = agents.map(({ name }) => name.toLowerCase());
  if (!label) return "A space needs a label.";
  if (takenLabels.some((taken) => taken.toLowerCase() === label.toLowerCase())) return "Another space has this label.";
  if (names.includes("")) return "Each agent needs a name.";
  if (new Set(names).size < names.length) return "Two agents have the same name.";
  return "";
}
