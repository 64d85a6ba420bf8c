"""The real embedded models, through the same calls as any provider."""

import pytest

from twintrack import Client, ConfigError, ProviderError
from twintrack.cli.samples import SPACES
from twintrack.local import model, server, weights


@pytest.fixture
def embedded(model_cache):
    return Client(cache_dir=model_cache, deadline=600)


@pytest.mark.embedded
async def test_a_message_gets_its_title_space_and_agent(embedded):
    result = await embedded.generate_title_space_and_agent("My bread dough will not rise. Is the yeast dead?", SPACES)
    assert (result.track, result.space["label"], result.agent["name"]) == ("structured", "Cooking", "Baker")
    assert {"bread", "dough", "yeast"} & set(result.value.title.lower().split()) and result.usage.output_tokens


@pytest.mark.embedded
async def test_an_agent_is_chosen_by_similarity_alone(embedded):
    result = await embedded.choose_agent("办申根签证需要护照吗？", SPACES[2])
    assert (result.agent["name"], result.attempts) == ("Visa Helper", 0)


@pytest.mark.embedded
async def test_what_it_cannot_do_fails_and_names_the_remedy(embedded):
    assert (await embedded.related_questions("红烧肉怎么做？")).reason == "model_too_small"
    with pytest.raises(ProviderError, match="TWINTRACK_PROVIDER"):
        await embedded.generate_daily_tip(category="摄影")


@pytest.mark.embedded
async def test_a_file_of_the_user_s_own_serves(model_cache):
    file = weights.text_model(model_cache)
    result = await Client(gguf=file, deadline=600).generate_title("How do I repot a fern?", fallback=False)
    assert result.model == file.stem and "fern" in result.value.title.lower()


async def test_without_the_extra_the_message_says_what_to_do(monkeypatch):
    monkeypatch.setattr(model, "_EXTRA", ["absent_runtime"])
    model._announce.cache_clear()
    with pytest.raises(ConfigError, match=r"\[local\]"):
        await Client().generate_title("Hi")


@pytest.mark.embedded
@pytest.mark.parametrize("step", ["_exchange", "serve_text"])
async def test_a_process_that_is_killed_during_the_first_call_is_started_again(embedded, monkeypatch, step):
    """As it starts, or once it has."""
    monkeypatch.setattr(server, "_running", {})
    spawned, spawn, take_step = [], server._spawn, getattr(server, step)
    monkeypatch.setattr(server, "_spawn", lambda: spawned.append(spawn()) or spawned[-1])

    def with_a_kill(*arguments):
        monkeypatch.setattr(server, step, take_step)
        started = take_step(*arguments) if step == "serve_text" else None
        spawned[0].kill()
        return started or take_step(*arguments)

    monkeypatch.setattr(server, step, with_a_kill)
    try:
        assert (await embedded.generate_title("How do I repot a fern?")).track == "structured"
    finally:
        for process in spawned:
            server._stop(process)
    assert len(spawned) == 2


@pytest.mark.embedded
async def test_a_chat_is_described_in_several_requests(embedded):
    result = await embedded.describe_chat(
        "My bread dough will not rise. Is the yeast dead?", spaces=SPACES, questions=1
    )
    assert (result.failed, result.space["label"], result.agent["name"]) == ({}, "Cooking", "Baker")
    assert result.value.title and result.value.tags and len(result.value.questions) == 1
