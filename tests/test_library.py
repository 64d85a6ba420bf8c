import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel
from sqlalchemy import ForeignKey, create_engine, select
from sqlalchemy.orm import DeclarativeBase, Mapped, Session, mapped_column, raiseload, relationship

import twintrack
from twintrack import Client, PartialEvent, Task, TwintrackError, tasks
from twintrack.testing import fake_model

ROUTED = '{"title": "Lisbon Trip", "emojis": ["🚋"], "space": "travel - trips", "agent": "planner"}'


class Base(DeclarativeBase):
    pass


class Agent(Base):
    __tablename__ = "agents"
    name: Mapped[str] = mapped_column(primary_key=True)
    space: Mapped[str] = mapped_column(ForeignKey("spaces.label"))


class Space(Base):
    __tablename__ = "spaces"
    label: Mapped[str] = mapped_column(primary_key=True)
    agents: Mapped[list[Agent]] = relationship()


@pytest.fixture
def session():
    engine = create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with Session(engine) as opened:
        opened.add_all([Space(label="Work"), Space(label="Travel", agents=[Agent(name="Planner")])])
        opened.commit()
        opened.expunge_all()
        yield opened
    engine.dispose()


@pytest.fixture
def configured(provider, monkeypatch):
    monkeypatch.setenv("TWINTRACK_BASE_URL", provider.url)
    monkeypatch.setenv("TWINTRACK_MODEL", "m")
    provider.script("Dense Bread")


def test_routing_hands_back_the_caller_s_own_rows(session):
    with fake_model(ROUTED):
        result = twintrack.sync.generate_title_space_and_agent("Lisbon?", session.scalars(select(Space)))
    assert result.space is session.get(Space, "Travel") and result.agent is result.space.agents[0]
    assert (result.value.space_label, result.value.agent_name) == ("Travel", "Planner")


async def test_only_a_call_that_needs_agents_reads_them(session):
    spaces = session.scalars(select(Space).options(raiseload(Space.agents))).all()
    with fake_model(ROUTED):
        assert (await twintrack.generate_title_and_space("Lisbon?", spaces)).space.label == "Travel"


async def test_choosing_among_no_agents_asks_no_model():
    with fake_model():
        result = await twintrack.choose_agent("Hi", {"label": "Inbox", "agents": []}, fallback=False)
    assert (result.agent, result.reason, result.attempts) == (None, "no_agents", 0)


async def test_fallbacks_are_empty_and_flagged():
    with fake_model(*[""] * 4):
        questions = await twintrack.related_questions("Hi")
        routed = await twintrack.generate_title_space_and_agent("## Plan **Lisbon** for me. Thanks!", ["Travel"])
    assert (questions.value.questions, questions.track, questions.reason) == ([], "fallback", "empty")
    assert (routed.value.title, routed.space, routed.agent) == ("Plan Lisbon for me", None, None)


async def test_the_fake_model_records_requests_and_raises_past_its_last_reply():
    with fake_model("1. Why?\n2. How?\n3. When?") as model:
        assert (await twintrack.related_questions("Bread", count=2)).value.questions == ["Why?", "How?"]
        with pytest.raises(TwintrackError, match="no reply for request 2"):
            await twintrack.generate_title("Bread")
    assert "Bread" in model.requests[0]["messages"][1]["content"]


@pytest.mark.usefixtures("configured")
def test_calls_work_from_one_loop_after_another_and_from_threads():
    titles = [asyncio.run(twintrack.generate_title("Bread?", fallback=False)) for _ in range(3)]
    with ThreadPoolExecutor(4) as pool:
        titles += pool.map(twintrack.sync.generate_title, ["Bread?"] * 8)
    assert {(result.value.title, result.attempts) for result in titles} == {("Dense Bread", 1)}


@pytest.mark.usefixtures("configured")
async def test_a_blocking_call_works_inside_a_running_loop():
    assert twintrack.sync.generate_title("Bread?").value.title == "Dense Bread"


async def test_a_stream_shows_the_fields_so_far():
    with fake_model('{"title": "Dense \\u9762\\u5305 Bread", "emojis": ["\\ud83c\\udf5e"]}'):
        async with Client().stream(tasks.title("Bread?")) as events:
            seen = [event async for event in events]
    titles = [event.output.get("title", "") for event in seen if isinstance(event, PartialEvent)]
    assert len(set(titles)) > 2 and all("Dense 面包 Bread".startswith(title) for title in titles)
    assert seen[-1].output is seen[-1].result.value and seen[-1].output.emojis == ["🍞"]


async def test_on_result_sees_every_result_and_cannot_lose_one():
    seen = []

    async def observe(result):
        seen.append(result)
        raise RuntimeError("The observer is broken.")

    with fake_model("Dense Bread"):
        assert [await Client(on_result=observe).generate_title("Bread?")] == seen


async def test_a_task_of_the_user_s_own_takes_both_tracks():
    class Mood(BaseModel):
        word: str

    task = Task(
        name="mood",
        schema=Mood,
        messages=[{"role": "user", "content": "One word, as JSON."}],
        from_text=lambda text: {"word": text} if text.isalpha() else None,
        normalize=lambda mood: Mood(word=mood.word.lower()),
    )
    with fake_model('{"word": "CALM"}', "Calm"):
        results = [await Client().run(task) for _ in range(2)]
    assert [(result.track, result.value.word) for result in results] == [("structured", "calm"), ("recovered", "calm")]


async def test_the_user_s_own_question_is_no_related_question():
    with fake_model('["why is my bread dense", "Is my yeast dead?"]'):
        assert (await twintrack.related_questions("Why is my bread dense?")).value.questions == ["Is my yeast dead?"]


def test_every_call_of_the_client_is_there_async_and_blocking():
    methods, blocking = ({name for name in dir(each) if name[0] != "_"} for each in (Client, twintrack.sync.Client))
    calls = methods - {"run", "stream", "map", "with_options"}
    assert methods == blocking and calls == set(twintrack.sync.__all__) - {"Client"} and calls < set(twintrack.__all__)
