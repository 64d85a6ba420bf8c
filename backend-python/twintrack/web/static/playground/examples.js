// Replies for the second view, of the kinds that models send.

export const SPACES = `[
  {"label": "Travel", "agents": ["Guide", "Visa Desk"]},
  {"label": "Cooking", "agents": ["Baker", "Chef"]}
]`;

export const SCHEMA = `{
  "type": "object",
  "properties": {
    "item": {"type": "string"},
    "quantity": {"type": "integer"},
    "gift_wrap": {"type": "boolean"}
  },
  "required": ["item", "quantity"]
}`;

export const MENDED = [
  {
    name: "Reasoning and chatter",
    task: "title",
    reply: `<think>Maybe {"title": "Bread"}? No, too vague.</think>
Sure! Here is your title:

\`\`\`json
{
  Title: 'Fixing Dense Sourdough', // short and clear
  "emoji": "🍞",
}
\`\`\``,
  },
  {
    name: "A Python object",
    task: "title_space_agent",
    reply: `TitleSpaceAgentResponse(
    title='Four Days in Lisbon',
    emojis=['🚋'],
    space_label='travel - Trips and visas',
    agent_name='Giude',
)`,
  },
  {
    name: "A numbered list",
    task: "related_questions",
    reply: `Sure, these might help.

1. **How long should the dough rise?**
2. How do I know that my starter is active?
3. Does the kind of flour matter?

Let me know if you would like more!`,
  },
  { name: "Chinese punctuation", task: "title", reply: "｛“标题”：“里斯本四日游”，“emojis”：［“🚋”］｝" },
  {
    name: "Your own schema",
    task: "custom",
    reply: `{"order": {"item": "The "Big" Notebook", "quantity": "3", "giftWrap": True}}`,
  },
];

export const REFUSED = [
  { name: "A cut-off number", task: "custom", reply: `{"item": "Envelope", "quantity": 15`, cutOff: true },
  { name: "An error message", task: "title", reply: `{"error": "Rate limit reached. Try again in 20s."}` },
  { name: "An echo of the format", task: "title", reply: `{"title": "<title>", "emojis": ["<emoji>"]}` },
  { name: "An apology", task: "daily_tip", reply: "I'm sorry, but I can't help with that request." },
];
