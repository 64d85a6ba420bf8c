"""What the field types share: how they describe themselves to Pydantic, and how a list's items are sifted."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from pydantic import GetJsonSchemaHandler
from pydantic_core import CoreSchema

from twintrack.errors import ParseError
from twintrack.fields import markup, prose
from twintrack.fields.judge import NON_ANSWERS, Kind, Verdict, judge
from twintrack.fields.subject import NO_SUBJECT, Subject
from twintrack.fields.words import keys
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Check, Place
from twintrack.parsing.fitting.documents import ForProvider, ForReading
from twintrack.parsing.fitting.shapes import CHECK
from twintrack.parsing.loose_json import safe_json_parse
from twintrack.parsing.values import Bare, Cut
from twintrack.parsing.words import fold

MAX_READ = 5000  # Characters of a title or an item. No value is nearly so long.
_MAX_ITEMS_READ = 100
_DEFAULT_COUNT = 10


@dataclass(frozen=True)
class Field(Check):
    limit: int | None = None  # The most characters of a text, or items of a list.
    name: str = ""

    kind: ClassVar[Kind] = "title"  # Whose weights the judge uses.
    words: ClassVar[str] = ""  # Its table in words/keys.toml.
    slot: ClassVar[str] = ""  # What stands for it in the form of the answer.

    @property
    @abstractmethod
    def ask(self) -> str:
        """What the model is told of it."""

    @property
    def keys(self) -> tuple[str, ...]:
        return keys(self.words)

    @property
    def names(self) -> prose.Names:
        return prose.Names(self.words, self.name)

    def named(self, name: str) -> Self:
        return replace(self, name=name)

    def __get_pydantic_json_schema__(self, schema: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        described = dict(handler(schema))
        own = replace(self, limit=described.get("maxLength", described.get("maxItems", self.limit)))
        generator = getattr(handler, "generate_json_schema", None)
        if isinstance(generator, ForReading):
            return described | {CHECK: own}
        if isinstance(generator, ForProvider):
            described.pop("maxLength", None)  # A provider's grammar would end the text in the middle of a word.
        return described | {"description": own.ask}

    def verdict(self, text: str, place: Place, flags: Iterable[str] = (), whole: str = "") -> Verdict:
        subject = subject_of(place)
        return judge(text, self.kind, subject, frozenset(flags), whole, f"{self.ask} {subject.prompt}")

    def accept(self, text: str, place: Place, flags: Iterable[str] = ()) -> None:
        """Raise if the judge refuses the text, and note its doubt if it is unsure."""
        verdict = self.verdict(text, place, flags)
        if verdict.objection and verdict.is_refused:
            raise verdict.objection
        place.doubts += [verdict.objection] if verdict.objection else []

    def one_text(self, given: Any, place: Place) -> str:
        """The text in whatever a model gave for one: of several the first, of an object its text."""
        if isinstance(given, list) and given:
            if len(given) > 1:
                place.note("dropped_item")
            return self.one_text(given[0], place)
        if isinstance(given, dict):
            return self.one_text(self.member_of(given), place)
        if isinstance(given, Cut) and not isinstance(given, str):
            raise non_answers.cut_off()
        if not isinstance(given, str | int | float) or isinstance(given, bool):
            raise ParseError(f"The value at {place.path} must be a text.", code="invalid_value")
        return given if isinstance(given, str) else str(getattr(given, "written", given))

    def member_of(self, given: dict[str, Any]) -> Any:
        folded = {fold(key): member for key, member in given.items()}
        return next((folded[key] for key in (fold(self.name), *self.keys, *keys("text")) if key in folded), None)


@dataclass(frozen=True)
class ListField(Field):
    """A list of distinct texts. A bad item drops only itself."""

    @abstractmethod
    def split(self, line: str) -> list[str]:
        """The items that one line runs together."""

    @abstractmethod
    def tidy(self, items: list[str], place: Place) -> list[str]:
        """Each item without its wrapping."""

    @abstractmethod
    def looks_like_item(self, text: str) -> bool:
        """Whether a line of prose is an item by its form alone."""

    def from_prose(self, text: str, place: Place) -> Any:
        return prose.items(text, self, place)

    def apply(self, given: Any, place: Place) -> list[str]:
        flags = {"in_prose"} if isinstance(given, prose.Unannounced) else set()
        items = self.tidy([masked(each, place) for each in self.items_in(given, place)], place)
        distinct = list({identity(each): each for each in reversed(items)}.values())
        kept = self.sifted([each for each in dict.fromkeys(items) if each in distinct], place, flags)
        if len(kept) < len(items):
            place.note("dropped_item")
        return kept

    def items_in(self, given: Any, place: Place) -> list[str]:
        """The finished texts in whatever a model gave for the list."""
        if isinstance(given, str) and isinstance(listed := given.lstrip()[:1] == "[" and safe_json_parse(given), list):
            given = listed
        if isinstance(given, dict):
            given = (
                [member for key, member in given.items() if fold(key) not in keys("remark")]
                if self.member_of(given) is None
                else [given]
            )
        if isinstance(given, str):
            items = prose.items(given, self, place) or ([] if isinstance(given, Cut) else [given])
        else:
            items = list(self._texts(given if isinstance(given, list) else [given], place))
            if len(items) == 1 and not isinstance(given, prose.Found) and not subject_of(place).says(items[0]):
                items = (prose.items(items[0], self, place) if "\n" in items[0] else self.split(items[0])) or items
        if isinstance(given, Cut):
            if not items:
                raise non_answers.cut_off()
            place.note("dropped_cut")
        if given and not items:
            raise ParseError(f"The value at {place.path} must be a list of texts.", code="invalid_value")
        return [markup.one_line(each[:MAX_READ]) for each in items[:_MAX_ITEMS_READ]]

    def _texts(self, items: list[Any], place: Place) -> Iterator[str]:
        for item in items[:_MAX_ITEMS_READ]:
            if isinstance(item, dict):
                texts = (each for each in item.values() if isinstance(each, str) and self.recognize([each]))
                item = self.member_of(item) or next(texts, None)
            if isinstance(item, list):
                yield from self._texts(item, place)
            elif isinstance(item, Cut):
                place.note("dropped_cut")
            elif isinstance(item, str | int | float) and not isinstance(item, bool):
                lines = str(getattr(item, "written", item)).strip().split("\n")
                is_several = isinstance(item, Bare) or all(self.recognize([line]) for line in lines)
                yield from filter(str.strip, lines) if is_several and len(items) > 1 else ["\n".join(lines)]
            elif item is not None or len(items) > 1:
                place.note("dropped_item")

    def sifted(self, items: list[str], place: Place, flags: set[str]) -> list[str]:
        """The first that the judge does not refuse. Where it refuses all, its first objection is raised."""
        limit, whole = self.limit or _DEFAULT_COUNT, ", ".join(items[:_DEFAULT_COUNT])
        flags = (
            flags | {"only_item"}
            if len(items) == 1
            else {"list_in_prose" if each == "in_prose" else each for each in flags}
        )
        verdicts = {item: self.verdict(item, place, flags, whole) for item in items[: 2 * limit + _DEFAULT_COUNT]}
        refusals = [each.objection for each in verdicts.values() if each.objection and each.is_refused]
        if 2 * sum(each.code in NON_ANSWERS for each in refusals) >= len(verdicts) > len(refusals):
            # The rest may be more of the same refusal or error message.
            flags |= {"beside_refused"}
            verdicts = {item: self.verdict(item, place, flags, whole) for item in verdicts}
        kept = [item for item, verdict in verdicts.items() if not verdict.is_refused][:limit]
        if refusals and not kept:
            raise refusals[0]
        place.doubts += filter(None, (verdicts[item].objection for item in kept))
        return kept


def subject_of(place: Place) -> Subject:
    return place.subject or NO_SUBJECT


def masked(text: str, place: Place) -> str:
    if (safe := subject_of(place).masked(text)) != text:
        place.note("masked")
    return safe


def without_markdown(line: str, place: Place) -> str:
    """Markdown that the user wrote is the subject, and stays."""
    plain = markup.without_markdown(line, subject_of(place).says)
    if plain.count("](") < line.count("]("):
        place.note("dropped_link")
    return plain


def identity(text: str) -> str:
    return fold(text).rstrip("?？.。")
