// The second view: a pasted reply through track two alone.

import * as api from "./api.js";
import { announce, byId, element, fill } from "./dom.js";
import { MENDED, REFUSED, SCHEMA, SPACES } from "./examples.js";
import { badge, offerUndo, repairList, showFailure } from "./outcome.js";
import { counted, duration } from "./words.js";

const SPACE_KEYS = ["spaces", "currentSpace"];
const TEXT_FIELDS = ["reply", "task", "schema", "spaces"];

const form = byId("parse-form");
const fields = form.elements;
const reading = byId("reading");
const options = byId("task-options");

let tasks = {}; // For each task that the service has, the JSON Schemas of its parameters.
let request = null;
let isOwn = false; // The form holds something that the visitor typed.

export async function startParse() {
  form.oninput = () => {
    isOwn = true;
    request?.abort();
    reading.classList.add("stale");
    showForm(null);
  };
  form.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  };
  form.onsubmit = (event) => {
    event.preventDefault();
    parse().then(showReading);
  };
  fields.task.onchange = showOptions;
  try {
    await listTasks();
    fill(byId("mended-examples"), MENDED.map(exampleButton));
    fill(byId("refused-examples"), REFUSED.map(exampleButton));
    if (!isOwn) tryExample(MENDED[0]);
  } catch (error) {
    showFailure(reading, error, startParse);
  }
}

async function listTasks() {
  const listed = (await api.get("tasks")).tasks;
  tasks = Object.fromEntries(listed.map(({ name, inputs }) => [name, inputs.properties]));
  fields.task.prepend(...listed.map(({ name, description }) => element("option", { value: name, title: description }, name)));
}

const takesSpaces = (task) => SPACE_KEYS.some((key) => key in (tasks[task] ?? {}));
const isText = (shape) => (shape.anyOf ?? [shape]).some(({ type }) => type === "string");

/** A box for the chat, and one for each of the task's other parameters. */
function showOptions() {
  const own = Object.entries(tasks[fields.task.value] ?? {}).filter(([key]) => !SPACE_KEYS.includes(key));
  const box = ([key, shape]) => {
    const input = element("input", { placeholder: shape.description ?? "", autocomplete: "off" });
    Object.assign(input.dataset, { key, kind: isText(shape) ? "text" : "json" });
    return element("label", {}, key, input);
  };
  options.hidden = own.length === 0;
  fill(options.lastElementChild, [["message", { type: "string", description: "The user’s message." }], ...own].map(box));
}

function exampleButton(example) {
  return element("button", { type: "button", onclick: () => tryExample(example).then(showReading) }, example.name);
}

function tryExample({ name, reply, task, cutOff = false }) {
  if (isOwn) {
    const own = Object.fromEntries(TEXT_FIELDS.map((key) => [key, fields[key].value]));
    const restore = setForm.bind(null, own, fields.cutOff.checked, null);
    offerUndo(byId("replaced-form"), "An example has replaced what you typed.", restore);
  }
  return setForm({ reply, task, schema: SCHEMA, spaces: SPACES }, cutOff, name);
}

function setForm(texts, cutOff, exampleName) {
  for (const key of TEXT_FIELDS) fields[key].value = texts[key];
  fields.cutOff.checked = cutOff;
  isOwn = exampleName === null;
  showOptions();
  showForm(exampleName);
  return parse();
}

/** On a phone the result is below the form. */
function showReading() {
  reading.scrollIntoView({ block: "nearest" });
}

function showForm(exampleName) {
  byId("schema-field").hidden = fields.task.value !== "custom";
  byId("offered-field").hidden = !takesSpaces(fields.task.value);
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
  for (const input of options.querySelectorAll("input")) {
    const { key, kind } = input.dataset;
    if (input.value.trim()) body[key] = kind === "text" ? input.value : jsonIn(input, key);
  }
  if (!takesSpaces(task)) return { ...body, task };
  const spaces = [jsonIn(fields.spaces, "The list of spaces")].flat();
  return { ...body, task, spaces, currentSpace: spaces[0] };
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

const warningLine = (words) => element("p.reason", {}, words);

function showValue({ value, meta, warnings = [] }) {
  const repairs = counted(meta.repairs.length, "repair");
  fill(
    reading,
    element("header", {}, element("h3", {}, "The value"), badge(meta.track), `${repairs} · ${duration(meta.ms)}`),
    warnings.map(warningLine),
    element("pre.value", { tabIndex: 0 }, JSON.stringify(value, null, 2)),
    meta.repairs.length > 0 && [element("h3", {}, "Repairs"), repairList(meta.repairs)],
  );
  announce(`The value was recovered with ${repairs}.`);
}

function showRefusal({ message, code, warnings }) {
  fill(
    reading,
    element("header", {}, element("h3", {}, "No value"), badge("refused"), element("code", {}, code)),
    warnings.map(warningLine),
    element("p.refusal", {}, message),
    element("p.hint", {}, "In a real call, the model would be told this and asked again."),
  );
  announce(`Refused. ${message}`);
}
