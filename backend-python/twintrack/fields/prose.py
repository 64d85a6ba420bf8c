"""The one reader of prose. It sets a model's talk aside, and gives a field its line, its paragraphs or its items."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from twintrack.fields import markup, talk
from twintrack.fields.emoji_text import first_emoji
from twintrack.fields.words import key_word, keys, phrase
from twintrack.parsing import non_answers
from twintrack.parsing.checks import Place
from twintrack.parsing.syntax.lines import after_marker, indent_of
from twintrack.parsing.values import Cut
from twintrack.parsing.words import fold

_QUOTED = re.compile(r'"[^"]+"|“[^”]+”|「[^」]+」|《[^》]+》|«[^»]+»|„[^“]+“|\*\*.+?\*\*')
_TAGGED = re.compile(r"<(\w{1,20})(?: [^<>]{0,60})?>((?:(?!</?\w{1,20}[ >]).){1,400}+)</\1>")
_UNSPACED = re.compile(r"(?<=[\u3000-\u9fff\uff00-\uffef]) (?=[\u3000-\u9fff])")
_MAX_LINES = 200
_MAX_LEAD_LINES = 4
_MAX_LEAD_LENGTH = 120
_MAX_HEADING_WORDS = 5
_MAX_COMMENT_WORDS = 30


class Found:
    """Marks what this reader gave, which needs no second reading."""


class Unannounced(Found):
    """Nothing called it the answer. A provider's error text arrives so, and so does an answer to the chat."""


class _Text(str, Found): ...


class _Items(list[str], Found): ...


class _UnannouncedText(str, Unannounced): ...


class _UnannouncedItems(list[str], Unannounced): ...


@dataclass(frozen=True)
class Names:
    """What a reply may call a field: the words of a table, and the field's own name."""

    table: str
    own: str = ""

    def is_one(self, text: str) -> bool:
        return fold(text) in keys(self.table) or (bool(self.own) and fold(text) == fold(self.own))

    def occur_in(self, text: str) -> bool:
        return bool(key_word(self.table).search(text) or (self.own and self._own_words.search(text)))

    def removed_from(self, text: str) -> str:
        text = key_word(self.table).sub(" ", text)
        return self._own_words.sub(" ", text) if self.own else text

    @cached_property
    def _own_words(self) -> re.Pattern[str]:
        return re.compile(rf"\b{re.escape(self.own).replace('_', '[ _]')}\b", re.IGNORECASE)


class Listable(Protocol):
    @property
    def names(self) -> Names: ...
    def split(self, line: str) -> list[str]: ...
    def looks_like_item(self, text: str) -> bool: ...


class _Body:
    """A reply's lines without the talk before the answer, and without the remarks after it."""

    def __init__(self, text: str, names: Names, place: Place, keeps_lead_of_list: bool = False) -> None:
        self._names, self._place, self._keeps_lead = names, place, keeps_lead_of_list
        self.lines = markup.content_lines(text)[:_MAX_LINES]
        self.lead: list[str] = []
        self.first_as_written = ""  # With its lead-in and its Markdown.
        self.is_announced = self.follows_reasoning = False
        self.leads_elsewhere = False  # "To fix it, do this:" introduces an answer to the chat.
        self.is_open = isinstance(text, Cut)  # The last line may have gone on.
        self._drop_reasoning()
        self._drop_lead()
        self._drop_remarks()
        if any(map(talk.bare, self.lead)):
            place.note("dropped_preamble")
        self._refuse_after_refusal(text)

    def keep(self, count: int) -> list[str]:
        """The first lines. Any others are reported as left out."""
        kept, rest = self.lines[:count], self.lines[count:]
        if any(map(talk.bare, rest)):
            self._place.note("dropped_remark")
        self.lines, self.is_open = kept, self.is_open and not any(map(str.strip, rest))
        return kept

    def _drop_reasoning(self) -> None:
        """After thinking aloud, only a last paragraph of its own can be the answer."""
        rows = [row for row, line in enumerate(self.lines) if line.strip()]
        if len(rows) > 1 and talk.is_musing(self.lines[rows[0]]) and not self._says(self.lines[rows[0]]):
            start = max((row for row in rows[1:] if not self.lines[row - 1].strip()), default=len(self.lines))
            self.lines = [] if talk.is_musing("".join(self.lines[start:])) else self.lines[start:]
            self._place.note("dropped_preamble")
            self.follows_reasoning = True

    def _drop_lead(self) -> None:
        while self.lines and len(self.lead) <= _MAX_LEAD_LINES:
            line = self.lines[0].strip()
            following = next((each for each in self.lines[1:] if each.strip()), "")
            self.first_as_written = line
            rest = line if self._says(line) else self._after_lead_in(line, following)
            if rest != line:
                lead = line[: line.rfind(rest)] if rest else line
                self.lead.append(lead)
                self._weigh(talk.bare(lead))
            if rest:
                self.lines[0] = self.lines[0] if rest == line else rest
                return
            del self.lines[0]

    def _weigh(self, lead: str) -> None:
        self.is_announced |= self._names.occur_in(lead) or bool(key_word("options").search(lead))
        is_label = talk.word_count(talk.without_greeting(lead)) < 3  # In a language whose words are not known here.
        hands_over = self.is_announced or is_label or phrase("announcement").search(lead)
        self.leads_elsewhere = lead.endswith(talk.COLONS) and not hands_over

    def _after_lead_in(self, line: str, following: str) -> str:
        """What a line holds beside a greeting, an announcement or a heading."""
        plain = talk.bare(line)
        if not plain or (following and self._is_heading(line, plain, following)):
            return ""
        if item_in(line) is not None:
            return line
        is_lead_of_list = plain.endswith(talk.COLONS) and item_in(following) is not None
        if self._keeps_lead and is_lead_of_list and not self._announces(plain):
            return talk.without_greeting(line)
        rest = talk.without_greeting(plain)
        if (parts := talk.at_colon(rest)) and (not parts[1] or self._hands_over(parts[0])):
            return self._after_lead_in(parts[1], following)
        first, *later = talk.sentences(rest) or [""]
        is_sentence = bool(following) and first.strip().endswith(talk.STOPS)
        speaks_of_it = self._announces(first) or (is_sentence and not self._keeps_lead and self._names.occur_in(first))
        if speaks_of_it and (later or following) and not _QUOTED.search(first) and len(first) < _MAX_LEAD_LENGTH:
            has_ended = later or first.endswith(talk.STOPS + talk.QUESTION_MARKS)
            return self._after_lead_in("".join(later), following) if has_ended else line
        if not rest:
            return "" if following else line
        # "Hello, World in Rust" is a title, so only a sentence of its own counts as a greeting.
        return line if talk.without_greeting(plain, only_sentences=True) == plain else rest

    def _is_heading(self, line: str, plain: str, following: str) -> bool:
        if talk.word_count(plain) > _MAX_HEADING_WORDS or plain.endswith(talk.STOPS + talk.QUESTION_MARKS):
            return False
        name = plain.strip("【】[]:： ")
        is_marked = line.startswith("#") or line.endswith(("**", "】")) or item_in(following) is not None
        names_field = self._names.occur_in(name) and (is_marked or fold(name).endswith(keys(self._names.table)))
        return self._names.is_one(name) or (item_in(line) is None and bool(names_field or phrase("daily").search(name)))

    def _announces(self, text: str) -> bool:
        return bool(phrase("announcement").search(text)) and self._names.occur_in(text)

    def _hands_over(self, lead: str) -> bool:
        opening = len(lead) < 50 and phrase("announcement").match(lead)
        return self._announces(lead) or bool(opening and not self._says(opening[0]))

    def _drop_remarks(self) -> None:
        ends = (row for row, line in enumerate(self.lines) if row and item_in(line) is None and talk.is_remark(line))
        self.keep(next((row for row in ends if not self.lines[row].startswith("  ")), len(self.lines)))

    def _refuse_after_refusal(self, text: str) -> None:
        """What follows a refusal is its reasons or its advice, unless it is called the answer."""
        opening = text.strip().partition("\n")[0]
        is_lead = bool(self.lead) or (
            len(self.lines) > 1 and item_in(self.lines[0]) is None and any(map(item_in, self.lines))
        )
        hands_over = self.is_announced and not phrase("inability", "diversion").search(
            talk.sentences(self.lead[-1] or " ")[-1]
        )
        if is_lead and not hands_over and (objection := non_answers.objection_to(opening)) and not self._says(opening):
            raise objection

    def _says(self, line: str) -> bool:
        return bool(self._place.subject and self._place.subject.says(line))


def item_in(line: str) -> str | None:
    """The text of a list's item, or None if the line is no item."""
    content = after_marker(line.lstrip("#> "))
    is_tight_dash = line.lstrip().startswith("-") and line.lstrip()[1:2].isalpha()
    return line.lstrip()[1:] if content is None and is_tight_dash else content


def line(text: str, names: Names, place: Place) -> str | None:
    """The one line that a reply offers. Of several options it is the first, and an answer under a heading has none."""
    body = _Body(text, names, place)
    if talk.is_markup(text) or not body.lines or body.leads_elsewhere or (body.follows_reasoning and body.lead):
        return None
    first, rest = body.lines[0].strip(), [each.strip() for each in body.lines[1:] if talk.bare(each)]
    emoji = first_emoji([each for each in (*body.lead, *body.lines[1:3]) if not talk.bare(each)]) or ""
    if not body.is_announced and not _only_comment(rest, first, names):
        return None
    body.keep(1 if talk.bare("".join(body.lines[1:])) or len(body.lines) > 2 else 2)
    if body.is_open and len(body.lines) == 1:
        raise non_answers.cut_off()
    if quotation := _offered_in_quotes(body.first_as_written, names):
        place.note("dropped_preamble")
        return _Text(quotation + emoji)
    greeting = body.lead[-1] if body.lead and phrase("greeting").search(body.lead[-1]) else None
    if greeting and greeting in body.first_as_written and not body.is_announced:
        first = body.first_as_written  # "Sure! Dense Bread" offers a title, and "Hello! How are you?" does not.
    # A list starts at 1, so the "3." of "3. Oktober" is a word.
    found = f"{first if first[0] in '23456789' else after_marker(first) or first} {emoji}".strip()
    return _Text(found) if body.is_announced else _UnannouncedText(found)


def _only_comment(rest: list[str], first: str, names: Names) -> bool:
    """Whether the lines after the first are about it, and not the body of an answer under its heading."""
    if all(each == first for each in rest) or names.occur_in(" ".join(rest)[:400]):
        return True
    is_heading = first.startswith("#") or item_in(first) is not None
    return not is_heading and len(rest) == 1 and talk.word_count(rest[0]) < _MAX_COMMENT_WORDS and not item_in(rest[0])


def _offered_in_quotes(sentence: str, names: Names) -> str | None:
    """A quotation that the words around it present as the answer."""
    if not (quoted := _QUOTED.search(sentence)):
        return None
    before, after = sentence[: quoted.start()], sentence[quoted.end() :]
    if not before.strip():
        is_offered = (names.occur_in(after) and len(after) > 15) or talk.is_remark(after.strip())
    else:
        is_named = names.occur_in(before)
        said = phrase("announcement").search(before) or (
            is_named and (":" in before or phrase("statement").search(before))
        )
        # In Japanese the verb comes last.
        ends_there = not any(map(str.isalnum, after)) or phrase("sentence_end").fullmatch(after.strip(" .。"))
        is_offered = bool(said and (ends_there or after.lstrip()[:1] in (".。,，?？" if is_named else ".。?？")))
    return quoted[0] + (first_emoji(after) or "") if is_offered else None


def paragraphs(text: str, names: Names, place: Place, only_first: bool) -> str | None:
    """The text that a reply offers, with any list that it leads to. Of a list alone, `only_first` takes one item."""
    body = _Body(text, names, place, keeps_lead_of_list=True)
    if only_first and len(body.lines) > 1 and _is_bare_heading(body.lines[0]):
        place.note("dropped_preamble")
        body = _Body(type(text)("\n".join(body.lines[1:])), names, place, keeps_lead_of_list=True)
    if not body.lines or talk.is_markup(text.partition("\n\n")[0]):
        return None
    kept = body.keep(_end_of_first(body.lines) if only_first else len(body.lines))
    if body.is_open:
        raise non_answers.cut_off()
    kept[0] = (only_first and after_marker(kept[0].lstrip("> "))) or kept[0]
    if any(map(item_in, kept[1:])) or not only_first:
        found = "\n".join(filter(str.strip, kept) if only_first else kept)
    else:
        found = _UNSPACED.sub("", " ".join(markup.without_markdown(each) for each in kept if each.strip()))
    return _Text(found) if body.is_announced else _UnannouncedText(found)


def _is_bare_heading(line: str) -> bool:
    is_marked = line.lstrip().startswith(("# ", "##")) or (
        talk.bare(line) != line.strip() and line.strip().endswith(("**", "】"))
    )
    return is_marked and len(talk.bare(line)) < 40 and not talk.bare(line).endswith(talk.STOPS + talk.COLONS)


def _end_of_first(lines: list[str]) -> int:
    """The row after the first paragraph, and after the list that it leads to."""
    last, is_in_list = lines[0], False
    for row, line in enumerate(lines[1:], 1):
        is_item = item_in(line) is not None
        leaves_list = not (is_item or line.startswith(" "))
        ends_paragraph = is_item or not talk.bare(line) or line[0] == "#"
        if talk.bare(last).endswith(talk.COLONS):
            is_in_list |= is_item
        elif leaves_list if is_in_list else ends_paragraph:
            return row
        last = line if line.strip() else last
    return len(lines)


def items(text: str, field: Listable, place: Place) -> list[str] | None:
    """The items of a list, else of the lines that look like items. An answer that happens to hold one has none."""
    body = _Body(type(text)(_TAGGED.sub(r"\n- \2\n", text)), field.names, place)
    lines = _chosen([each for each in body.lines if talk.bare(each)])
    found = _listed(lines, field) or _unlisted(body.lines, field)
    ends_early = lines and found and talk.bare(found[-1])[-10:] not in talk.bare(lines[-1])
    if len(found) < len(lines) or ends_early:
        starts_at_once = found and talk.bare(found[0])[:10] in talk.bare(lines[0])
        place.note("dropped_remark" if starts_at_once else "dropped_preamble")
    reaches_cut = body.is_open and found and body.lines[-1].rstrip().endswith(found[-1][-10:])
    if reaches_cut and not talk.is_question(found[-1], by_mark=True):
        place.note("dropped_cut")
        found.pop()
    is_answer_to_chat = body.leads_elsewhere and not any(talk.is_question(talk.bare(each)) for each in found)
    if not found or is_answer_to_chat or talk.is_code(text):
        return None
    return _Items(found) if body.is_announced else _UnannouncedItems(found)


def _chosen(lines: list[str]) -> list[str]:
    """Without the items that a list leaves unticked, or calls unfitting."""
    has_ticks = any("[x]" in each[:6].lower() for each in lines)
    unfitting = (
        row for row, each in enumerate(lines) if each.endswith(talk.COLONS) and phrase("unfitting").search(each)
    )
    return [each for each in lines[: next(unfitting, None)] if not (has_ticks and "[ ]" in each[:6])]


def _listed(lines: list[str], field: Listable) -> list[str]:
    """The outermost items, unless those are headings over the real ones, or explanations under them."""
    marked = [(indent_of(each), content) for each in lines if (content := item_in(each))]
    if len(lines) == 1 or not marked:
        return []
    outermost = min(indent for indent, _ in marked)
    outer = [
        content for indent, content in marked if indent == outermost and not talk.bare(content).endswith(talk.COLONS)
    ]
    if 2 * sum(map(field.looks_like_item, outer)) > len(outer) and (len(outer) > 1 or len(lines) < 3):
        return outer
    for group in ([content for _, content in marked], lines):
        if len(plain := list(filter(field.looks_like_item, group))) > 1:
            return plain
    return outer


def _unlisted(lines: list[str], field: Listable) -> list[str]:
    said = _chosen([each.strip() for each in lines if talk.bare(each)])
    if len(said) == 1:
        return [part for part in field.split(after_marker(said[0]) or said[0]) if not talk.is_sign_off(part)] or said
    if said and _is_bare_heading(said[0]) and not field.split(said[0])[1:] and talk.word_count(talk.bare(said[0])) < 2:
        del said[0]
    first_paragraph = next((row for row, each in enumerate(lines) if not each.strip()), len(lines))
    # "These tags cover the main topics."
    said = [
        each
        for row, each in enumerate(said)
        if row < first_paragraph
        or (field.looks_like_item(each) and not (field.names.occur_in(each) and not talk.is_question(each)))
    ]
    parts = [part for each in said for part in field.split(each)]
    plain = list(filter(field.looks_like_item, parts))
    return plain if len(plain) > 1 else parts if len(parts) == len(plain) or len(said) > 2 else []
