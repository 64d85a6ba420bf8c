"""Options, examples, and many spaces."""

import asyncio
import gc
import threading
import tracemalloc
import zlib
from types import SimpleNamespace

import pytest

import twintrack
from tests.support.provider import Fail, Raw
from twintrack import Client, Option, tasks
from twintrack.tasks.listing import ROOM
from twintrack.testing import fake_model

MESSAGE = "Why is my sourdough so dense?"
FILED = '{"title": "Dense Sourdough", "space_label": "Baking"}'
MANY = [{"label": f"Customer project {number}", "description": "Tickets and notes"} for number in range(3000)]
BAKING = {"label": "Baking", "description": "Bread and sourdough"}


def prompt_of(request):
    return "".join(message["content"] for message in request["messages"])


def test_options_tell_apart_rows_of_one_name():
    home, work, helper = (SimpleNamespace(title="Notes") for _ in range(3))
    options = [Option(home, "Home / Notes"), Option(work, "Work / Notes", agents=iter([Option(helper, "Clerk")]))]
    with fake_model('{"title": "Dense Sourdough", "space": "work / notes", "agent": "clerk"}', "Clerk"):
        routed = twintrack.sync.generate_title_space_and_agent(MESSAGE, options)
        chosen = twintrack.sync.choose_agent(MESSAGE, options[1])
    assert routed.space is chosen.space is work and routed.agent is chosen.agent is helper


@pytest.mark.parametrize(
    ("answer", "index"), [("Notes #2", 1), ("notes #1", 0), ("Notes", None), ("Notes (Work)", None)]
)
def test_two_spaces_of_one_label_are_both_shown_and_told_apart(answer, index):
    spaces = [{"label": "Notes", "description": "Home"}, {"label": "Notes", "description": "Work"}, {"label": "Note"}]
    with fake_model(f'{{"title": "Dense Sourdough", "space": "{answer}"}}') as model:
        result = twintrack.sync.generate_title_and_space(MESSAGE, spaces)
    assert '"Notes #1" (Home)\n- "Notes #2" (Work)' in prompt_of(model.requests[0])
    assert (result.space, result.value.space_label) == ((None, None) if index is None else (spaces[index], "Notes"))
    assert twintrack.match_label("Notes", spaces) is None and twintrack.match_label("Notes", ["Notes"] * 2) == "Notes"


def test_no_cache_holds_a_chat():
    def route(first):
        for number in range(first, first + 20):
            tasks.title_space("".join(chr(0x4E00 + (number * 97 + at * at) % 20_000) for at in range(2000)), MANY[:400])
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    route(0)
    tracemalloc.start()
    try:
        assert route(20) < 100_000
    finally:
        tracemalloc.stop()


def test_a_few_examples_go_into_the_prompt_and_never_a_row_s():
    examples = [f"example-{number}" for number in range(25)]
    spaces = [
        Option(1, "A", examples=examples),
        {"label": "B", "examples": ["mapped"]},
        SimpleNamespace(label="C", examples=["lazy"]),
    ]
    prompt = tasks.title_space(MESSAGE, spaces).messages[0]["content"]
    assert prompt.count("example-") == 3 and "mapped" in prompt and "lazy" not in prompt


async def test_without_an_embedder_the_prompt_keeps_its_size_and_the_likeliest_spaces(client, provider):
    provider.script(FILED)
    result = await client.generate_title_and_space(MESSAGE, [*MANY, BAKING])
    prompt = prompt_of(provider.requests[0])
    assert len(prompt) < ROOM + 2000 and '"Baking" (Bread and sourdough)' in prompt
    assert result.space is BAKING and "fewer_spaces" in [repair.kind for repair in result.repairs]


def vector_of(text):
    return [1.0, 0.0] if "dense" in text or "Loaves" in text else [0.1, 1 + zlib.crc32(text.encode()) % 7]


class Counting:
    def __init__(self):
        self.texts, self.may_answer = [], threading.Event()

    def get_embedding(self, text):
        assert text == MESSAGE or self.may_answer.wait(10)
        self.texts.append(text)
        return vector_of(text)


async def test_an_embedder_shortlists_and_encodes_each_space_once(provider):
    provider.script(FILED)
    embedder, spaces = Counting(), [*MANY, {"label": "Loaves"}]
    client = Client(base_url=provider.url, model="m", embedder=embedder)
    hurried = await client.generate_title_and_space(MESSAGE, spaces, deadline=2)
    assert hurried.track == "structured" and "Loaves" not in prompt_of(provider.requests.pop())
    embedder.may_answer.set()
    await asyncio.gather(
        *(client.with_options().generate_title_and_space(MESSAGE, spaces, deadline=60) for _ in range(3))
    )
    assert [("Loaves" in prompt_of(each), prompt_of(each).count("Customer")) for each in provider.requests] == [
        (True, 49)
    ] * 3
    assert len(embedder.texts) == len(spaces) + 4


@pytest.mark.parametrize("works", [True, False])
async def test_a_model_of_the_provider_s_shortlists_and_its_failure_costs_nothing(provider, monkeypatch, caplog, works):
    def reply(body):
        if body["model"] != "e":
            return FILED
        return Raw({"data": [{"embedding": vector_of(text)} for text in body["input"]]}) if works else Fail(401)

    provider.script(reply)
    monkeypatch.setenv("TWINTRACK_EMBEDDING_MODEL", "e")
    result = await Client(base_url=provider.url, model="m").generate_title_and_space(MESSAGE, [*MANY[:99], BAKING])
    assert result.track == "structured" and prompt_of(provider.requests[-1]).partition("Spaces:")[2].count('- "') == (
        50 if works else 100
    )
    assert ("HTTP 401" in caplog.text) != works


@pytest.mark.parametrize(("window", "space"), [(6000, BAKING), (2200, None)])
async def test_a_prompt_that_is_too_long_never_costs_the_title(client, provider, window, space):
    def reply(body):
        if len(prompt := prompt_of(body)) > window:
            return Fail(400, "This model's maximum context length is 2048 tokens.")
        return FILED if "Baking" in prompt else '{"title": "Dense Sourdough"}'

    provider.script(reply)
    result = await client.generate_title_and_space(MESSAGE * 200, [*MANY, BAKING])
    assert (result.value.title, result.space, result.reason) == ("Dense Sourdough", space, None)


def test_one_space_s_agents_do_not_crowd_out_the_others():
    crowded = {"label": "Sourdough", "agents": [f"Helper number {number}" for number in range(2000)]}
    assert '"Travel"' in tasks.title_space_agent(MESSAGE, [crowded, "Travel"]).messages[0]["content"]


async def test_an_embedder_that_gives_zeros_is_not_trusted(provider):
    provider.script(FILED)
    client = Client(base_url=provider.url, model="m", embedder=SimpleNamespace(get_embedding=lambda text: [0.0, 0.0]))
    await client.generate_title_and_space(MESSAGE, [*MANY, BAKING])
    assert "Baking" in prompt_of(provider.requests[0])
