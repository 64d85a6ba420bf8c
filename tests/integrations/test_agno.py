import pytest
from agno.agent import Agent
from agno.models.openai.like import OpenAILike
from agno.run.base import RunStatus
from agno.team import Team
from pydantic import BaseModel

from tests.support.provider import Say, tool_call
from twintrack.integrations import agno


class Order(BaseModel):
    item: str
    unit_price: int | None = None


PEN = Order(item="pen", unit_price=3)
TOOL_CALL = tool_call("price", '{"item": "pen"}')


def price(item: str) -> str:
    """The price of an item."""
    return "3"


@pytest.fixture(params=["agent", "team"])
def make(request, provider):
    def made(schema=Order):
        model = OpenAILike(id="m", base_url=provider.url, api_key="k")
        shared = {"model": model, "telemetry": False}
        own = {"tools": [price], "output_schema": schema, "post_hooks": [agno.recover], **shared}
        return Agent(**own) if request.param == "agent" else Team(members=[Agent(name="A", **shared)], **own)

    return made


@pytest.mark.parametrize(
    "reply",
    [
        "<think>A pen.</think>Order(item='pen', unit_price=3)",
        '{"item": "pen", "unitPrice": 3}',  # Agno alone drops the price.
        '{"item": "pen", "unit_price": 3}\nFor example: {"item": "<item>", "unit_price": 0}',
    ],
)
async def test_the_value_is_read_from_the_model_s_own_text(make, provider, reply):
    provider.script(TOOL_CALL, reply, TOOL_CALL, reply)
    assert make().run("A pen.").content == (await make().arun("A pen.")).content == PEN
    assert provider.requests[-1]["messages"][-1]["content"] == "3"


@pytest.mark.parametrize(
    "reply",
    [
        Say('{"unit_price": 3, "item": "pe', finish="length"),
        "unit_price=3 item='pe",
        "item: desk\nunit_price: 15",
        "item='desk' unit_price=15",
        '{"item": "pen", "unit_price": 3',
        "Sorry, I can't help with that.",
    ],
)
async def test_a_cut_or_a_refusal_makes_the_run_an_error(make, provider, reply):
    provider.script(reply)
    for run in (make().run("A pen."), await make().arun("A pen.")):
        assert run.status == RunStatus.error and not isinstance(run.content, Order)


async def test_a_stream_ends_in_the_corrected_value(make, provider):
    provider.script('{"item": "pen", "unitPrice": 3}')
    events = [event async for event in make().arun("A pen.", stream=True, stream_events=True)]
    assert [event.content for event in events if event.event.endswith("RunCompleted")] == [PEN]


@pytest.mark.parametrize(("key", "is_told"), [("unitPrice", True), ("unit_price", False)])
async def test_a_stream_that_cannot_be_corrected_fails_and_names_the_fix(make, provider, key, is_told):
    provider.script(f'{{"item": "pen", "{key}": 3}}')
    for events in (list(make().run("A pen.", stream=True)), [e async for e in make().arun("A pen.", stream=True)]):
        assert ("stream_events=True" in str(events[-1].content)) == events[-1].event.endswith("Error") == is_told
        assert is_told or events[-1].content == PEN


def test_a_dict_schema_and_no_schema(make, provider):
    provider.script("{item: 'pen'}")
    wanted = {"type": "json_schema", "json_schema": {"name": "Order", "schema": Order.model_json_schema()}}
    assert make(wanted).run("A pen.").content == {"item": "pen"}
    assert make(None).run("A pen.").content == "{item: 'pen'}"
