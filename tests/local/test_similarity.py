import asyncio

import httpx2
import pytest

from twintrack.local import weights
from twintrack.local.server import serve_embeddings
from twintrack.local.similarity import Similarity
from twintrack.tasks.records import Record

pytestmark = pytest.mark.embedded

SPACES = [
    Record(None, *each)
    for each in [("Programming", "Code and debugging"), ("Travel", ""), ("Yum", "Recipes, cooking and baking")]
]


@pytest.fixture(scope="module")
def server(model_cache):
    return serve_embeddings(weights.embedding_model(model_cache))


@pytest.fixture(scope="module")
def similarity(server):
    return Similarity(server)


@pytest.mark.parametrize(
    ("text", "index"),
    [
        pytest.param("My Python script throws an exception", 0, id="english"),
        pytest.param("下个月想去云南旅游", 1, id="chinese"),
        pytest.param("How long do I bake bread?", 2, id="by description"),
        pytest.param(
            "I am cooking dinner and need a recipe for soup, and one to bake a cake. " * 5000, 2, id="long english"
        ),
        pytest.param("下个月想去云南旅游。" * 5000, 1, id="long chinese"),
        pytest.param("How long do I bake bread? \ud83c\0</s>", 2, id="odd characters"),
        pytest.param("My cat sleeps on the sofa", None, id="unrelated"),
        pytest.param("Who painted the ceiling of the Sistine Chapel?", None, id="another topic"),
        pytest.param("useEffect fires twice under StrictMode, TypeError in the callback", 0, id="jargon"),
        pytest.param(" \n", None, id="blank"),
    ],
)
async def test_closest(similarity, text, index):
    assert await similarity.closest(text, SPACES) == index


async def test_examples_say_what_a_label_does_not(similarity):
    options = [*SPACES, Record(None, "Misc 2", examples=("Who painted the Mona Lisa?", "Frescoes of the Renaissance"))]
    assert await similarity.closest("Who painted the ceiling of the Sistine Chapel?", options) == 3


async def test_no_options_give_none(similarity):
    assert await similarity.closest("Anything", []) is None


async def test_empty_and_huge_options_are_no_obstacle(similarity):
    options = [
        Record(None, ""),
        Record(None, "旅行", "去云南、西藏和海南旅游的行程，以及机票、酒店、景点门票和当地美食的安排。" * 2000),
    ]
    assert await similarity.closest("下个月想去云南旅游", options) == 1


async def test_calls_at_once_get_their_own_answers(similarity):
    texts = ["Fix this bug in my code", "Plan a trip to Rome", "A recipe for soup"] * 5
    assert await asyncio.gather(*(similarity.closest(text, SPACES) for text in texts)) == [0, 1, 2] * 5


def test_one_event_loop_after_another(similarity):
    assert [asyncio.run(similarity.closest("Plan a trip to Rome", SPACES)) for _ in range(3)] == [1, 1, 1]


async def test_options_are_embedded_once(similarity, monkeypatch):
    await similarity.closest("Plan a trip to Rome", SPACES)
    paths = []
    post = httpx2.Client.post

    def recording_post(client, path, **options):
        paths.append(path)
        return post(client, path, **options)

    monkeypatch.setattr(httpx2.Client, "post", recording_post)
    await similarity.closest("A recipe for soup", SPACES)
    assert paths.count("/v1/embeddings") == 1


async def test_a_proxy_in_the_environment_is_ignored(server, monkeypatch):
    # Used as a proxy, the server would find no such route.
    monkeypatch.setenv("http_proxy", server.base_url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    assert await Similarity(server).closest("Plan a trip to Rome", SPACES) == 1
