"""The embedded router, and the shortlists of many spaces, on a folder of labelled messages."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import platformdirs

from benchmarks.harness import outside
from benchmarks.harness.report import Report, Target, table
from twintrack.embedding.embedder import Embedder
from twintrack.local import server, weights
from twintrack.local.similarity import Similarity
from twintrack.tasks.description import SHORTLIST
from twintrack.tasks.listing import by_shared_words, listing, searched_text
from twintrack.tasks.records import Record, read_spaces

Labelled = dict[str, Any]  # `spaces` with `examples`, and `messages` with a `text` and the `label` of their space.

CROWD = 3000


async def measure() -> Report:
    similarity = Similarity(server.serve_embeddings(weights.embedding_model(platformdirs.user_cache_path("twintrack"))))
    few, many = (_read(outside.file(name)) for name in ("clinc-routing.json", "clinc-intents.json"))
    shares = {examples: await _routed(similarity, few, examples) for examples in (0, 10, 25)}
    routed = [(examples, f"{right:.0%}", f"{wrong:.0%}") for examples, (right, wrong) in shares.items()]
    found = [await _shortlisted(similarity, many, examples) for examples in (0, 5)]
    listed = [(way, *(f"{each[way]:.0%}" for each in found)) for way in found[0]]
    return Report(
        [
            table(("examples a space", "right", "filed wrongly"), routed),
            table(("the right space is", "by name alone", "with 5 examples"), listed),
        ],
        [_target("by description", shares[0], 0.6, 0.23), _target("with 25 examples", shares[25], 0.77, 0.15)],
    )


def _read(path: Path) -> Labelled:
    return json.loads(path.read_text("utf-8"))


def _spaces(data: Labelled, examples: int) -> list[Record]:
    clipped = [space | {"examples": space["examples"][:examples]} for space in data["spaces"]]
    return list(read_spaces(clipped, with_agents=False))


async def _routed(similarity: Similarity, data: Labelled, examples: int) -> tuple[float, float]:
    spaces, right, wrong = _spaces(data, examples), 0, 0
    for message in data["messages"]:
        index = await similarity.closest(message["text"], spaces)
        label = None if index is None else spaces[index].name
        right, wrong = right + (label == message["label"]), wrong + (label not in (None, message["label"]))
    return right / len(data["messages"]), wrong / len(data["messages"])


class _LocalEmbedder:
    def __init__(self, similarity: Similarity) -> None:
        self.get_embedding: Callable[[str], list[float]] = lambda text: similarity.encode([text])[0]


async def _shortlisted(similarity: Similarity, data: Labelled, examples: int) -> dict[str, float]:
    spaces, embedder = _spaces(data, examples), Embedder(_LocalEmbedder(similarity))
    crowd = [*(Record(None, f"Client project {number}") for number in range(CROWD - len(spaces))), *spaces]
    hits = []
    for message in data["messages"]:
        text, label = message["text"], message["label"]
        nearest = await embedder.rank(text, [searched_text(space) for space in spaces], seconds=600)
        hits.append(
            {
                f"among the embedder's {SHORTLIST}": label in [spaces[index].name for index in nearest[:SHORTLIST]],
                f"among the first {SHORTLIST} by shared words": label
                in [each.name for each in by_shared_words(spaces, text)[:SHORTLIST]],
                f"in the prompt, last of {CROWD:,}, with no embedder": f'"{label}"' in listing(crowd, text).text,
            }
        )
    return {way: sum(each[way] for each in hits) / len(hits) for way in hits[0]}


def _target(name: str, shares: tuple[float, float], right: float, wrong: float) -> Target:
    claim = f"{name}: at least {right:.0%} right, at most {wrong:.0%} filed wrongly"
    return Target(claim, f"{shares[0]:.0%}, {shares[1]:.0%}", shares[0] >= right and shares[1] <= wrong)
