// The third view: values of a schema, each marked where the text has it.

import { announce, byId, element, fill } from "./dom.js";
import { repairList, showFailure, streamInto } from "./outcome.js";
import { counted } from "./words.js";

const form = byId("extract-form");
const found = byId("found");

let request = null;

export function startExtract() {
  form.onsubmit = (event) => {
    event.preventDefault();
    request?.abort();
    request = new AbortController();
    extract(request.signal).catch((error) => error.code === "aborted" || showFailure(found, error));
  };
}

async function extract(signal) {
  const text = form.elements.text.value;
  const body = { text, schema: schemaInForm() };
  const outcome = element("div.outcome");
  fill(found, outcome);
  const { output, meta } = await streamInto(outcome, "Extracting", "extract", body, { signal });
  const dropped = meta.repairs.filter(({ kind }) => kind === "not_in_text");
  fill(
    found,
    element("p.marked", { dir: "auto" }, marked(text, output.evidence)),
    element("pre.value", { tabIndex: 0 }, JSON.stringify(output.value, null, 2)),
    dropped.length > 0 && [element("h3", {}, "Dropped"), repairList(dropped)],
    outcome,
  );
  announce(`Found ${counted(Object.keys(output.evidence).length, "value")}.`);
}

function schemaInForm() {
  try {
    return JSON.parse(form.elements.schema.value);
  } catch (error) {
    throw new Error(`The schema is not valid JSON: ${error.message}.`);
  }
}

/** Spans count code points, where a string's own indexes count half of each emoji. They may overlap. */
function marked(text, evidence) {
  const [characters, spans] = [[...text], Object.entries(evidence)];
  const edges = [...new Set([0, characters.length, ...spans.flatMap(([, { start, end }]) => [start, end])])];
  edges.sort((one, other) => one - other);
  return edges.slice(1).map((to, index) => {
    const piece = characters.slice(edges[index], to).join("");
    const paths = spans.filter(([, { start, end }]) => start < to && to <= end).map(([path]) => path);
    if (paths.length === 0) return piece;
    const mark = element("mark", {}, piece);
    mark.dataset.paths = paths.join(" ");
    return mark;
  });
}
