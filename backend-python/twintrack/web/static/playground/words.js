// The service's stable names, in words.

export const TRACKS = {
  structured: "Track one: the reply parsed as it came.",
  recovered: "Track two: the reply did not parse as it came, and the value was found in it.",
  fallback: "No reply held an answer, so this value was made locally.",
};

export const REPAIRS = {
  reasoning: "Set the reasoning aside",
  control_token: "Dropped a control token",
  from_reasoning: "Took the answer from the reasoning",
  code_fence: "Took it out of a code fence",
  surrounding_text: "Left out the text around it",
  comment: "Dropped a comment",
  quotes: "Read other quotes as JSON’s",
  full_width: "Read full-width punctuation",
  bare_key: "Read a key without quotes",
  bare_value: "Read a value without quotes",
  python_literal: "Read a Python or JavaScript literal",
  missing_comma: "Added a missing comma",
  extra_comma: "Dropped an extra comma",
  missing_bracket: "Closed an open bracket",
  extra_bracket: "Dropped an extra bracket",
  inner_quote: "Kept an unescaped quote as text",
  raw_newline: "Kept a line break in a string",
  bad_escape: "Kept a backslash as written",
  missing_colon: "Added a missing colon",
  joined_strings: "Joined strings written as a sum",
  false_start: "Dropped a false start",
  constructor: "Read a constructor call",
  assignment: "Read assignments",
  yaml: "Read YAML",
  tags: "Read XML-like tags",
  table: "Read a table",
  labelled_lines: "Read labelled lines",
  list: "Read a bulleted or numbered list",
  plain_text: "Read plain text",
  key_spelling: "Matched a key spelled another way",
  key_synonym: "Matched another word for the key",
  converted: "Converted a type, losing nothing",
  enum_spelling: "Matched a choice spelled another way",
  double_encoded: "Read JSON inside a string",
  unwrapped: "Took it out of a wrapper",
  wrapped: "Put it into a list or an object",
  dropped_key: "Dropped an unknown or empty key",
  dropped_cut: "Dropped an optional value that was cut off",
  normalized: "Tidied the text, or matched a label",
  dropped_preamble: "Dropped a greeting or an introduction",
  dropped_remark: "Dropped a sign-off or a remark",
  dropped_item: "Dropped an unusable or extra item",
  dropped_emoji: "Dropped an extra emoji, or a word given for one",
  unknown_label: "Dropped a label that was not offered",
  masked: "Hid a password, a key or a card number",
  not_in_text: "Dropped a value that the text does not have",
  dropped_link: "Dropped a link that the chat did not have",
  clipped_chat: "Showed the model only a part of the chat",
  shortened: "Cut it to the length allowed",
  fewer_spaces: "Offered only some of the spaces",
};

// Why a task fell back, or is being asked again.
const REASONS = {
  model_too_small: "The embedded model is too small for this in Chinese. Configure a larger model.",
  deadline: "The model did not answer in time.",
  provider_unavailable: "The model’s provider is unavailable.",
  rate_limited: "The model’s provider is limiting requests.",
  bad_response: "The provider’s reply broke off, or was not a completion.",
  request_rejected: "The provider rejected the request.",
  too_long: "The chat is too long for the model.",
  no_answer: "The model’s reply held no answer.",
  empty: "The model’s reply was empty.",
  cut_off: "The model’s reply was cut off.",
  refusal: "The model declined.",
  error_text: "The model’s reply was an error message.",
  echo: "The model repeated the format instead of answering.",
  repetition: "The model kept repeating itself.",
  talk: "The model talked to the user instead of doing the task.",
  wrong_language: "The model wrote in the wrong language.",
  corrupt_text: "The model’s reply held corrupt characters.",
  not_in_text: "The text does not have a required value.",
  ambiguous: "The model gave several different answers.",
  invalid_value: "The model’s answer did not fit the schema.",
};

// Where the service's own sentence is meant for a programmer.
const ERRORS = {
  unauthorized: "This service needs a token. Try again to give one.",
  network: "The service cannot be reached. Is twintrack serve still running?",
};

const FILTERED = ["content_filter", "sensitive", "safety", "refusal"];

/** Why a chat's reply is no answer, though its stream ended well. Empty for one that is. */
export function faultOfReply(text, thought, finishReason) {
  if (FILTERED.includes(finishReason?.toLowerCase())) return "The provider’s filter stopped this reply.";
  if (text) return "";
  return thought.trim() ? "The model only reasoned, and gave no answer." : REASONS.empty;
}

const lookUp = (table, name, otherwise) => (Object.hasOwn(table, name) ? table[name] : otherwise);

export const repairInWords = (kind) => lookUp(REPAIRS, kind, kind.replaceAll("_", " "));
export const reasonInWords = (code) => lookUp(REASONS, code, `The model gave no usable answer (${code}).`);
export const errorInWords = (error) => lookUp(ERRORS, error.code, error.message);
export const counted = (count, noun) => `${count || "no"} ${noun}${count === 1 ? "" : "s"}`;
export const duration = (ms) => (ms < 1000 ? `${ms || "<1"} ms` : `${(ms / 1000).toFixed(1)} s`);
