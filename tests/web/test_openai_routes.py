"""The OpenAI-compatible endpoint, as the real `openai` client sees it."""

import json
import threading
from dataclasses import dataclass

import openai
import pytest
from pydantic import BaseModel

from tests.support.provider import Fail, Provider, Say
from tests.support.service import serve

TOKEN, PROVIDER_KEY = "the-service-token", "the-provider-key"
PROMPT = [{"role": "user", "content": "### Task:\nName this chat.\n<chat>USER: Why is my sourdough dense?</chat>"}]
THINK = '<think>They want {"title": "A Draft"}, or 🤔 so.</think>\n'
MESSY_TITLE = THINK + "title='Fixing Dense Sourdough'"
TOOLS = [{"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}]
LIBRECHAT_SCHEMA = {
    "type": "object",
    "properties": {"language": {"type": "string"}, "title": {"type": "string"}},
    "required": ["language", "title"],
    "additionalProperties": False,
}
LIBRECHAT_FORMAT = {"type": "json_schema", "json_schema": {"name": "extract", "schema": LIBRECHAT_SCHEMA}}
AT_ONCE = {"Retry-After": "0"}

TASK_ROWS = {
    "response_format": {"response_format": LIBRECHAT_FORMAT},
    "title_model": {"model": "twintrack-title"},
    "x_task": {"task": "title_generation"},
}
ROWS = TASK_ROWS | {"passed_through": {}}
task_rows = pytest.mark.parametrize("row", TASK_ROWS.values(), ids=TASK_ROWS)
every_row = pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)


@pytest.fixture(scope="module")
def running():
    with (
        Provider() as provider,
        serve(base_url=provider.url, model="m", api_key=PROVIDER_KEY, tokens=TOKEN) as served,
        openai.DefaultHttpxClient(trust_env=False) as http,
    ):
        # The client keeps its own retries, so that the counts of requests are those that an app would cause.
        yield provider, openai.OpenAI(base_url=f"{served.url}/v1", api_key=TOKEN, http_client=http, timeout=30)


@pytest.fixture
def provider(running):
    running[0].script("")
    return running[0]


@pytest.fixture
def api(running):
    return running[1]


@dataclass
class Answer:
    content: str
    reasoning: str
    finish: str


def create(api, *, task=None, **request):
    headers = {} if task is None else {"X-Task": task}
    return api.chat.completions.create(**{"model": "twintrack", "messages": PROMPT} | request, extra_headers=headers)


@pytest.fixture(params=["whole", "streamed"])
def ask(request, api):
    def whole(**fields):
        [choice] = create(api, **fields).choices
        assert choice.message.role == "assistant"
        return Answer(choice.message.content, getattr(choice.message, "reasoning_content", ""), choice.finish_reason)

    def streamed(**fields):
        choices = [chunk.choices[0] for chunk in create(api, stream=True, **fields)]
        assert choices[0].delta.role == "assistant"
        assert not any(choice.finish_reason for choice in choices[:-1])
        return Answer(
            "".join(choice.delta.content or "" for choice in choices),
            "".join(getattr(choice.delta, "reasoning_content", "") for choice in choices),
            choices[-1].finish_reason,
        )

    return whole if request.param == "whole" else streamed


def refusal(call, status, **fields):
    """The error's body, once its status and its shape are checked."""
    with pytest.raises(openai.APIStatusError) as caught:
        call(**fields)
    error = caught.value.response.json()["error"]
    assert caught.value.status_code == status
    assert error.keys() == {"message", "type", "param", "code"}
    assert error["message"] and error["code"]
    return error


def test_models_are_listed(api):
    assert [(model.id, model.object) for model in api.models.list()] == [
        ("twintrack", "model"),
        ("twintrack-title", "model"),
    ]


# Which row decides


def test_a_schema_gives_json_valid_under_it(ask, provider):
    provider.script(THINK + "```json\n{'language': 'English', 'title': 'Dense Sourdough', 'mood': 'sad',}\n```")
    answer = ask(response_format=LIBRECHAT_FORMAT)
    assert json.loads(answer.content) == {"language": "English", "title": "Dense Sourdough"}
    assert answer.finish == "stop"


def test_a_reply_that_breaks_the_schema_is_never_sent(ask, provider):
    provider.script('{"title": "Dense Sourdough"}')
    assert refusal(ask, 502, response_format=LIBRECHAT_FORMAT)["type"] == "server_error"


def test_json_object_keeps_the_whole_object(ask, provider):
    provider.script('Here it is:\n```json\n{"a": [1, {"b": null}], "名": "面包"}\n```')
    assert json.loads(ask(response_format={"type": "json_object"}).content) == {"a": [1, {"b": None}], "名": "面包"}


def test_the_clients_own_parse_gets_its_model(api, provider):
    class Title(BaseModel):
        language: str
        title: str

    provider.script(THINK + "language='English' title='Dense Sourdough'")
    completion = api.chat.completions.parse(model="twintrack", messages=PROMPT, response_format=Title)
    assert completion.choices[0].message.parsed == Title(language="English", title="Dense Sourdough")


@pytest.mark.parametrize(
    "reply",
    [
        MESSY_TITLE,
        '```json\n{"title": "Fixing Dense Sourdough"}\n```',
        THINK + "Fixing Dense Sourdough",
        'Title: "Fixing Dense Sourdough"',
        Say("**Fixing Dense Sourdough**", reasoning="Perhaps A Draft."),
    ],
    ids=["assignment", "fence", "bare", "labelled", "reasoning_channel"],
)
def test_the_title_model_gives_a_bare_title(ask, provider, reply):
    provider.script(reply)
    assert ask(model="twintrack-title") == Answer("Fixing Dense Sourdough", "", "stop")


def test_a_response_format_comes_before_the_model_and_the_header(ask, provider):
    provider.script("language='English' title='Dense Sourdough' tags=['Baking']")
    answer = ask(response_format=LIBRECHAT_FORMAT, model="twintrack-title", task="tags_generation")
    assert json.loads(answer.content) == {"language": "English", "title": "Dense Sourdough"}


def test_the_model_comes_before_the_header(ask, provider):
    provider.script("title='Dense Sourdough' tags=['Baking']")
    assert ask(model="twintrack-title", task="tags_generation").content == "Dense Sourdough"


def test_the_response_format_text_decides_nothing(ask, provider):
    provider.script(MESSY_TITLE)
    assert ask(response_format={"type": "text"}, model="twintrack-title").content == "Fixing Dense Sourdough"
    assert ask(response_format={"type": "text"}).content == MESSY_TITLE


@pytest.mark.parametrize("task", [None, "", "{{TASK}}", "moa_response_generation"])
def test_without_a_known_task_the_prompt_is_not_sniffed(ask, provider, task):
    provider.script(MESSY_TITLE)
    prompt = '### Task:\nGenerate a concise title.\n### Output:\nJSON format: { "title": "your concise title here" }'
    assert ask(task=task, messages=[{"role": "user", "content": prompt}]).content == MESSY_TITLE
    assert "response_format" not in provider.requests[0]


# Open WebUI's tasks

QUESTIONS = [f"How do I fix the {part}?" for part in ("crust", "crumb", "starter", "oven", "flour", "shape", "rise")]
WEATHER = {"tool_calls": [{"name": "weather", "parameters": {"city": "Oslo"}}]}


@pytest.mark.parametrize(
    ("task", "reply", "expected"),
    [
        ("title_generation", "title='Fixing Dense Sourdough'", {"title": "Fixing Dense Sourdough"}),
        ("title_generation", "酸面包太密实的原因", {"title": "酸面包太密实的原因"}),
        ("follow_up_generation", json.dumps({"follow_ups": QUESTIONS}), {"follow_ups": QUESTIONS[:5]}),
        ("follow_up_generation", f"Sure:\n1. {QUESTIONS[0]}\n2. {QUESTIONS[1]}", {"follow_ups": QUESTIONS[:2]}),
        ("tags_generation", "```json\n{'tags': ['Food', 'Baking', 'Food',],}\n```", {"tags": ["Food", "Baking"]}),
        ("query_generation", "queries=['dense sourdough causes']", {"queries": ["dense sourdough causes"]}),
        ("query_generation", '{"queries": []}', {"queries": []}),
        ("image_prompt_generation", 'prompt = "A loaf on a board"', {"prompt": "A loaf on a board"}),
        ("autocomplete_generation", '```json\n{"text": " so dense?"}\n```', {"text": " so dense?"}),
        ("autocomplete_generation", '{"text": ""}', {"text": ""}),
        ("function_calling", f"```json\n{json.dumps(WEATHER)}\n```", WEATHER),
        ("function_calling", '{"tool_calls": [{"name": "weather", "arguments": {"city": "Oslo"}}]}', WEATHER),
        ("function_calling", '{"tool_calls": []}', {"tool_calls": []}),
    ],
)
def test_a_task_gives_its_object(ask, provider, task, reply, expected):
    provider.script(THINK + reply)
    assert json.loads(ask(task=task).content) == expected
    assert len(provider.requests) == 1


@pytest.mark.parametrize(("reply", "emoji"), [("I pick 🍞!", "🍞"), ('{"emoji": "🍞"}', "🍞"), ('"👩🏽‍🍳"', "👩🏽‍🍳")])
def test_an_emoji_comes_bare(ask, provider, reply, emoji):
    provider.script(THINK + reply)
    assert ask(task="emoji_generation", max_tokens=4).content == emoji


@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
@pytest.mark.parametrize(
    ("row", "given", "sent"),
    [
        ({"task": "emoji_generation"}, 4, 2048),
        ({"task": "emoji_generation"}, 5000, 5000),
        ({"model": "twintrack-title"}, 50, 2048),
        ({"response_format": {"type": "json_object"}}, 50, 50),
        ({}, 4, 4),
    ],
)
def test_only_an_apps_task_has_its_token_limit_raised(api, provider, name, row, given, sent):
    provider.script('{"emoji": "🍞", "title": "Dense Sourdough"}')
    create(api, **row, **{name: given})
    assert provider.requests[0]["max_tokens"] == sent


# What reaches the provider, and what passes through


@every_row
def test_the_prompt_reaches_the_provider_as_it_is(ask, provider, row):
    messages = [
        {"role": "system", "content": "Be brief. {braces} and $names stay."},
        {"role": "user", "content": "  Why is my 面包 dense? 🍞\n\n"},
        {"role": "assistant", "content": "<think>Hm.</think>It is underproofed."},
        {"role": "user", "content": "Name this chat.\r\n" + "More words. " * 3000},
    ]
    provider.script('{"language": "English", "title": "Dense Sourdough"}')
    ask(messages=messages, temperature=0.3, **row)
    [sent] = provider.requests
    assert (sent["messages"], sent["model"], sent["temperature"]) == (messages, "m", 0.3)
    assert provider.headers[0]["authorization"] == f"Bearer {PROVIDER_KEY}"


@pytest.mark.parametrize(
    "text",
    [
        "<think>Let me see.</think>\n\nIt is underproofed.",
        "<think>Never closed",
        "Never opened</think> and on",
        "\n\n  indented\t\r\nlines  \n\n",
        "   ",
        "👩🏽‍🍳 bakes 面包 🇳🇴",
        "```json\n{'title': 'Left Alone',}\n```",
        "data: [DONE]\n\ndata: more\u2028",
        "Again. " * 600,
        "",
    ],
    ids=["think", "unclosed", "unopened", "whitespace", "blank", "emoji", "fence", "event", "repeats", "empty"],
)
def test_passed_through_text_is_not_altered(ask, provider, text):
    provider.script(Say(text, size=3))
    assert ask() == Answer(text, "", "stop")


def test_reasoning_and_a_cut_off_pass_through(ask, provider):
    provider.script(Say("It is under", reasoning="Let me see.", finish="length"))
    assert ask() == Answer("It is under", "Let me see.", "length")


def test_sampling_passes_through(ask, provider):
    sampling = {"top_p": 0.5, "seed": 7, "presence_penalty": 0.1, "frequency_penalty": 0.2, "stop": ["END"]}
    provider.script("Hello.")
    ask(**sampling)
    assert {name: provider.requests[0].get(name) for name in sampling} == sampling


def test_text_is_relayed_as_it_comes_and_a_caller_that_leaves_ends_it(api, provider):
    provider.script(Say("Hello", hold=threading.Event()))
    with create(api, stream=True) as stream:
        assert next(text for chunk in stream if (text := chunk.choices[0].delta.content)) == "Hello"
    assert provider.hung_up.wait(10)


@every_row
def test_usage_and_the_model_are_reported(api, provider, row):
    provider.script('{"language": "English", "title": "Dense Sourdough"}')
    whole = create(api, **row)
    *chunks, last = create(api, stream=True, stream_options={"include_usage": True}, **row)
    for reply in (whole, last):
        assert (reply.usage.prompt_tokens, reply.usage.completion_tokens, reply.usage.total_tokens) == (11, 7, 18)
        assert reply.model == row.get("model", "twintrack")
    assert last.choices == []
    assert {(chunk.id, chunk.usage) for chunk in chunks} == {(last.id, None)}


# Errors


@pytest.mark.parametrize("given", [{"tools": TOOLS}, {"functions": [TOOLS[0]["function"]]}], ids=["tools", "functions"])
def test_tools_are_refused(ask, provider, given):
    error = refusal(ask, 400, **given)
    assert (error["type"], error["code"]) == ("invalid_request_error", "tools_not_supported")
    assert "no general proxy" in error["message"]
    assert provider.requests == []


@task_rows
def test_a_task_ignores_tools(api, provider, row):
    provider.script('{"language": "English", "title": "Dense Sourdough"}')
    assert "Dense Sourdough" in create(api, tools=TOOLS, **row).choices[0].message.content
    assert "tools" not in provider.requests[0]


@pytest.mark.parametrize("bad", [{"messages": []}, {"temperature": 9}, {"response_format": {"type": "json_schema"}}])
def test_bad_input_is_a_400(ask, provider, bad):
    assert refusal(ask, 400, **bad)["type"] == "invalid_request_error"
    assert provider.requests == []


@pytest.mark.parametrize("key", ["wrong", PROVIDER_KEY])
def test_only_the_services_token_is_admitted(api, provider, key):
    stranger = api.with_options(api_key=key)
    for call in (stranger.models.list, lambda: create(stranger)):
        error = refusal(call, 401)
        assert (error["type"], error["code"]) == ("authentication_error", "unauthorized")
    assert provider.requests == []


@every_row
def test_a_provider_that_is_down_is_a_502_which_the_client_does_not_repeat(ask, provider, row):
    provider.script(Fail(503, headers=AT_ONCE))
    assert refusal(ask, 502, **row)["type"] == "server_error"
    assert sum("Say OK." not in str(body) for body in provider.requests) == 3  # The breaker may have sent a probe.


@every_row
def test_a_key_that_the_provider_rejects_is_a_502_that_does_not_quote_it(ask, provider, row):
    provider.script(Fail(401, f"Incorrect API key provided: {PROVIDER_KEY}."))
    assert PROVIDER_KEY not in refusal(ask, 502, **row)["message"]


@task_rows
@pytest.mark.parametrize(
    "reply",
    ["", "I'm sorry, but I can't help with that.", Say("<think>The title might be", finish="length")],
    ids=["empty", "refusal", "only_reasoning"],
)
def test_a_reply_without_an_answer_has_no_fallback(ask, provider, row, reply):
    provider.script(reply)
    assert refusal(ask, 502, **row)["type"] == "server_error"


def test_a_stream_torn_after_its_first_words_ends_in_an_error(api, provider):
    provider.script(Say("It is under", torn=True), "A second try.")
    choices = []
    with pytest.raises(openai.APIError) as caught:
        for chunk in create(api, stream=True):
            choices += chunk.choices
    assert caught.value.body.keys() == {"message", "type", "param", "code"}
    assert caught.value.type == "server_error"
    assert "".join(choice.delta.content for choice in choices) == "It is under"
    assert not any(choice.finish_reason for choice in choices)
    assert len(provider.requests) == 1


def test_a_torn_reply_that_nobody_saw_is_asked_for_again(api, provider):
    provider.script(Say("It is under", torn=True), "A second try.")
    assert create(api).choices[0].message.content == "A second try."


def test_a_torn_task_shows_nothing_of_its_first_attempt(ask, provider):
    provider.script(Say('{"title": "Fixing Den', torn=True), '{"title": "A Second Try"}')
    assert json.loads(ask(task="title_generation").content) == {"title": "A Second Try"}


@pytest.mark.parametrize(
    ("said", "told"),
    [("sensitive", "content_filter"), ("model_length", "length"), ("a_new_word", "length"), ("eos", "stop")],
)
def test_a_provider_s_finish_reason_is_told_in_openai_s_words(provider, ask, said, told):
    provider.script(Say("Hello", finish=said))
    assert ask().finish == told


def test_a_provider_without_a_schema_mode_gets_the_schema_in_the_prompt_and_may_think(provider):
    provider.script('{"language": "English", "title": "Bread"}')
    with serve(provider="glm", base_url=provider.url, model="m") as served:
        create(openai.OpenAI(base_url=f"{served.url}/v1", api_key="unused"), response_format=LIBRECHAT_FORMAT)
    (request,) = provider.requests
    assert '"language"' in request["messages"][0]["content"] and "thinking" not in request
