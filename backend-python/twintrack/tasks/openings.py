"""What a user's message is about, as far as its own words show: for a fallback title, and to tell a mere "hi"."""

import re

from twintrack.fields import markup, talk
from twintrack.fields.words import phrase

_LONGEST_SMALL_TALK = 80
_READ_FROM_START, _READ_FROM_END = 3000, 1000
_SHORTEST_SENTENCE = 10
# What apps put in front of a message: a block of context, a tag, a mention or a command.
_APP_PREFIX = re.compile(
    r"\s*+(?:<([\w-]{1,40})(?: [^<>]{0,200})?>.*?</\1>|<[\w-]{1,40}(?: [^<>]{0,200})?/>|\[[^\[\]\n]{1,200}\](?![(:=])"
    r"|【[^【】\n]{1,100}】|[@/][\w-]{1,30}[:,，]?(?=\s)(?! (?:is|are|was|has|and|or|vs|in|not)\b))",
    re.DOTALL,
)
# Metadata in a block of its own: front matter, JSON with or without a caption, or several lines of `key: value`.
_METADATA = re.compile(
    r"\s*+(?:---\r?\n(?:[^\n]*+\n){1,40}?---[ \t\r]*+\n"
    r"|(?:[^\n?？]{1,80}[:：][ \t\r]*+\n)?(?:```(?:json|ya?ml)\s[^`]{1,3000}+```|\{\s*+\"[^\n]{1,3000}\}[ \t\r]*+\n)"
    r"|(?:[^\n?？]{1,80}+(?<![.。!])\n)??"
    r"(?:(?:- )?[\w][\w .()-]{0,30}+(?:: |：| ?= ?)[^\n?？]{1,120}+\n){2,40}+(?=\s*+[^\n:：]{31}|[\r\n-]|[^\n:：]*+\Z))"
)
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_TIME_STAMP = r"\W?\d{4}[-/]\d\d[-/]\d\d[ T]\d|\W?\d\d:\d\d:\d\d|\w{3} +\d+ \d\d:\d\d|[\d.]{7,15} "
_LOG_LEVEL = r"\W?(?:ERROR|WARN\w*|INFO|DEBUG|FATAL|TRACE)\b|npm (?:ERR|WARN|error)|(?:error|fatal|warning)[:\[]"
_TRACE = r"Traceback |at \S+[.(]|Caused by:|Exception in|[\w.]*(?:Error|Exception)(?::|\Z)"
_CODE = r"\s{2}|\t|\$ |[{}]|(?:def|class|function|const|import|from) \S+(?:[(:]| =| import| as |\Z)|[\w.]+ = \S"
_PASTED = re.compile(rf"\A(?:{_TIME_STAMP}|{_LOG_LEVEL}|{_TRACE}|{_CODE})|[;{{}}]\Z")
_SALUTATION = re.compile(r"\S{1,20}(?: \S{1,20}){0,2}[,，]\s*")  # As in a letter: "Hi team,".
_INTRODUCTION = re.compile(r"(?i:my name is|I'm|I am) [A-Z]\w+[.!]|我叫\w{2,3}[。，！]")
_ERROR_LINE = re.compile(r"\b\w{0,60}(?:Error|Exception)\b.*|(?<=ERROR)\W+(\w.*)")
_NUMBERS_WITH_MEANING = re.compile(
    r"\d ?[-+*/^×÷] ?\d|#\d|[A-Za-z]\d+\b(?<!test\d)|[a-z]\d+[a-z]|\A[45]0\d\Z"
)  # A sum, a ticket, a status.
_REPEATED = re.compile(r"(.)\1{2,}")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def has_subject(text: str) -> bool:
    """False for a greeting, a test, or a message that only announces a question."""
    text = _without_prefixes(text).strip()
    if len(text) > _LONGEST_SMALL_TALK:
        return True
    rest = phrase("greeting", "assent", "small_talk").sub(" ", _REPEATED.sub(r"\1", _INTRODUCTION.sub(" ", text)))
    return any(map(str.isalpha, rest)) or bool(_NUMBERS_WITH_MEANING.search(text))


def names_subject(file_name: str) -> bool:
    """False for what a camera or a clipboard calls a file, such as IMG_2041.jpg."""
    stem = re.sub(r"\.\w{1,5}\Z|[\da-f-]{16,}|[\W\d_]", " ", file_name)
    return sum(map(str.isalpha, phrase("file_name").sub(" ", stem))) > 1


def gist(text: str) -> str:
    """The first sentence that the user wrote themselves, or else the error in what they pasted."""
    text = _without_prefixes(text)
    if len(text) > _READ_FROM_START + _READ_FROM_END:
        text = text[:_READ_FROM_START] + "\n" + text[-_READ_FROM_END:].partition("\n")[2]
    lines = [line for line in markup.content_lines(_FENCED.sub("\n", text)) if line.strip()]
    own = [line for line in lines if line.endswith(talk.QUESTION_MARKS) or not _PASTED.search(line)]
    if len(own) < len(lines) and own and own[-1].endswith(talk.QUESTION_MARKS) and _PASTED.search(lines[0]):
        own = own[-1:]  # Whatever stands between a paste and the question is likely more of the paste.
    if len(own) > 1 and _SALUTATION.fullmatch(own[0]):
        own = own[1:]
    if not any(map(has_subject, own)):
        errors = [found[1] or found[0] for found in _ERROR_LINE.finditer(text)]
        own = errors[-1:] or markup.content_lines(text)
    words = _CONTROL.sub("", markup.one_line(" ".join(map(markup.without_markdown, own))[:1000]))
    sentences = talk.sentences(words)
    start = next((index for index, each in enumerate(sentences) if has_subject(each)), 0)
    first = "".join(sentences[start : start + 1]).strip()
    said = first if len(first) > _SHORTEST_SENTENCE else "".join(sentences[start:])
    return (rest if has_subject(rest := talk.without_greeting(said)) else said).rstrip(":： ")


def _without_prefixes(text: str) -> str:
    """Strip what an app put before the message. A prefix with nothing after it is the message itself, and stays."""
    start = 0
    for _ in range(5):
        if (prefix := _APP_PREFIX.match(text, start) or _METADATA.match(text, start)) and text[
            prefix.end() : prefix.end() + 1000
        ].strip():
            start = prefix.end()
    return text[start:].lstrip() if start else text
