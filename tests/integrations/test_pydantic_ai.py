import json

import pytest
from pydantic import BaseModel, field_validator

from tests.support.provider import Say, chunk, sse, tool_call

pytest.importorskip("pydantic_ai")

from pydantic_ai import Agent, UnexpectedModelBehavior
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from twintrack.integrations import pydantic_ai


class Order(BaseModel):
    count: int

    @field_validator("count")
    @classmethod
    def in_stock(cls, count, info):
        return min(count, info.context or count)


@pytest.fixture
def make(provider):
    model = OpenAIChatModel("m", provider=OpenAIProvider(base_url=provider.url, api_key="k"))
    return lambda schema, **more: Agent(model, output_type=pydantic_ai.output(schema), **more)


@pytest.mark.parametrize(
    ("schema", "reply", "value"),
    [
        (Order, "Sure!\n**Count:** 15", Order(count=15)),
        (Order, 'The format:\n```json\n{"count": "<n>"}\n```\nMy answer:\n{"count": 15}', Order(count=15)),
        (Order, tool_call("final_result", "{'Count': '15',}"), Order(count=15)),
        (list[Order], tool_call("final_result", '{"value": [{"count": 15}]}'), [Order(count=15)]),
        (list[Order], "[{count: 15}]", [Order(count=15)]),
        (Order.model_json_schema(), "count = 15", {"count": 15}),
    ],
)
async def test_the_schema_is_described_and_the_value_recovered_in_one_request(make, provider, schema, reply, value):
    provider.script(reply)
    assert (await make(schema).run("Fifteen.")).output == value
    (request,) = provider.requests
    assert '"count"' in json.dumps(request["tools"])


async def test_a_reply_without_the_value_is_asked_for_again_with_the_reason(make, provider):
    provider.script("Sorry, I can't help with that.", "count: 15")
    assert (await make(Order, validation_context=9).run("Fifteen.")).output == Order(count=9)
    assert "declines" in provider.requests[1]["messages"][-1]["content"]


@pytest.mark.parametrize("reply", [Say("count: 15", finish="length"), tool_call("final_result", '{"count": 15')])
async def test_a_cut_is_never_a_value(make, provider, reply):
    provider.script(reply)
    with pytest.raises(UnexpectedModelBehavior):
        await make(Order).run("1500")


async def test_a_stream_ends_in_the_value(make, provider):
    provider.script("{'count': 1500}")
    async with make(Order).run_stream("1500") as run:
        assert {each.count async for each in run.stream_output(debounce_by=None)} == {1500}


async def test_words_before_a_streamed_call_do_not_cost_it(make, provider):
    call = {
        "index": 0,
        "id": "1",
        "type": "function",
        "function": {"name": "final_result", "arguments": '{"count": 15}'},
    }
    provider.script(sse(chunk({"content": "Let me record that."}), chunk({"tool_calls": [call]}, "tool_calls")))
    async with make(Order).run_stream("Fifteen.") as run:
        assert await run.get_output() == Order(count=15)
