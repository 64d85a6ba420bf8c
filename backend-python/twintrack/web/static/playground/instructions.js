// The system message of the assistant's reply.

export function instructions(message, agent) {
  const subject = agent?.description ? ` Your speciality: ${agent.description}.` : "";
  // A small model answers in the language of its instructions, whatever they say.
  const style = isChinese(message)
    ? "请用中文简短回答，不超过三句话。"
    : "Answer briefly, in at most three sentences of plain text, in the language of the question.";
  return { role: "system", content: `You are a helpful assistant.${subject} ${style}` };
}

function isChinese(text) {
  const count = (pattern) => text.match(pattern)?.length ?? 0;
  return count(/\p{sc=Han}/gu) > count(/[a-z]+/gi) && !count(/\p{sc=Hiragana}|\p{sc=Katakana}|\p{sc=Hangul}/gu);
}
