import pytest
from pydantic import BaseModel

from tests.support.provider import Say

pytest.importorskip("langchain_openai")

from langchain_core.exceptions import OutputParserException
from langchain_core.messages import AIMessage
from langchain_core.prompts import ChatPromptTemplate
from langchain_openai import ChatOpenAI

from twintrack.integrations import langchain


class Order(BaseModel):
    count: int


@pytest.fixture
def chain(provider):
    parser = langchain.OutputParser(Order)
    prompt = ChatPromptTemplate.from_template("{form}\n{text}").partial(form=parser.get_format_instructions())
    return prompt | ChatOpenAI(model="m", base_url=provider.url, api_key="k") | parser


async def test_every_way_of_running_a_chain_gives_the_value(chain, provider):
    provider.script("<think>Hm.</think>Sure! {'Count': '15'")
    given = {"text": "Fifteen."}
    assert [chain.invoke(given), await chain.ainvoke(given), *chain.stream(given)] == [Order(count=15)] * 3
    assert '"count"' in provider.requests[0]["messages"][0]["content"]


def test_the_finish_reason_shows_a_cut(chain, provider):
    provider.script(Say("count: 15", finish="length"))
    for run in (chain.invoke, lambda given: list(chain.stream(given))):
        with pytest.raises(OutputParserException) as caught:
            run({"text": "1500"})
        assert (caught.value.llm_output, caught.value.__cause__.code) == ("count: 15", "cut_off")


def test_bare_text_is_judged_by_its_brackets():
    parser = langchain.OutputParser(list[int])
    assert parser.invoke("[1, 2]") == [1, 2]
    with pytest.raises(OutputParserException):
        parser.invoke("[1, 2")


@pytest.mark.parametrize("reason", ["stopstop", "COMPLETE"])
def test_other_spellings_of_a_clean_stop(reason):
    message = AIMessage("total: 15", response_metadata={"finish_reason": reason})
    assert langchain.OutputParser({"properties": {"total": {"type": "integer"}}, "required": ["total"]}).invoke(
        message
    ) == {"total": 15}
