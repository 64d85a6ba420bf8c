// The second view: a pasted reply through track two alone.

import * as api from "./api.js";
import { announce, byId, element, fill } from "./dom.js";
import { MENDED, REFUSED, SCHEMA, SPACES } from "./examples.js";
import { badge, repairList, showFailure } from "./outcome.js";
import { counted, duration } from "./words.js";

const ROUTING = ["title_space", "title_space_agent", "agent"];

const form = byId("parse-form");
const fields = form.elements;
const reading = byId("reading");

let request = null;

export function startParse() {
  fill(byId("mended-examples"), MENDED.map(exampleButton));
  fill(byId("refused-examples"), REFUSED.map(exampleButton));
  form.oninput = () => {
    request?.abort();
    reading.classList.add("stale");
    showForm(null);
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    parse();
  };
  tryExample(MENDED[0]);
}

function exampleButton(example) {
  return element("button", { type: "button", onclick: () => tryExample(example) }, example.name);
}

function tryExample({ name, reply, task, cutOff = false }) {
  fields.reply.value = reply;
  fields.task.value = task;
  fields.schema.value = SCHEMA;
  fields.spaces.value = SPACES;
  fields.cutOff.checked = cutOff;
  showForm(name);
  parse();
}

function showForm(exampleName) {
  byId("schema-field").hidden = fields.task.value !== "custom";
  byId("offered-field").hidden = !ROUTING.includes(fields.task.value);
  for (const button of document.querySelectorAll(".examples button")) {
    button.setAttribute("aria-current", button.textContent === exampleName);
  }
}

async function parse() {
  request?.abort();
  request = new AbortController();
  reading.classList.add("stale");
  try {
    showValue(await api.post("parse", bodyInForm(), { signal: request.signal, reviver: numbersAsSent }));
  } catch (error) {
    if (error.code === "aborted") return;
    // A proxy's 502 is no verdict on the reply.
    if (error.status === 502 && error.code !== "http_error") showRefusal(error);
    else showFailure(reading, error);
  }
  reading.classList.remove("stale");
}

function bodyInForm() {
  const task = fields.task.value;
  const body = { reply: fields.reply.value, finishReason: fields.cutOff.checked ? "length" : "stop" };
  if (task === "custom") return { ...body, schema: jsonIn(fields.schema, "The schema") };
  if (!ROUTING.includes(task)) return { ...body, task };
  const spaces = [jsonIn(fields.spaces, "The list of spaces")].flat();
  return { ...body, task, spaces: task === "agent" ? spaces.slice(0, 1) : spaces };
}

function jsonIn(field, what) {
  try {
    return JSON.parse(field.value, numbersAsSent);
  } catch (error) {
    throw new Error(`${what} is not valid JSON: ${error.message}.`);
  }
}

/** JavaScript would round a long integer, and show a value that the parser never gave. */
function numbersAsSent(key, value, context) {
  return Number.isInteger(value) && !Number.isSafeInteger(value) && context ? JSON.rawJSON(context.source) : value;
}

function showValue({ value, meta }) {
  const repairs = counted(meta.repairs.length, "repair");
  fill(
    reading,
    element("header", {}, element("h3", {}, "The value"), badge(meta.track), `${repairs} · ${duration(meta.ms)}`),
    element("pre.value", { tabIndex: 0 }, JSON.stringify(value, null, 2)),
    meta.repairs.length > 0 && [element("h3", {}, "Repairs"), repairList(meta.repairs)],
  );
  announce(`The value was recovered with ${repairs}.`);
}

function showRefusal({ message, code }) {
  fill(
    reading,
    element("header", {}, element("h3", {}, "No value"), badge("refused"), element("code", {}, code)),
    element("p.refusal", {}, message),
    element("p.hint", {}, "In a real call, the model would be told this and asked again."),
  );
  announce(`Refused. ${message}`);
}
