"""What the tolerant reader looks for in objects, lists, calls and assignments."""

import re

from twintrack.parsing.syntax.sequels import Place
from twintrack.parsing.syntax.tokens import BARE_KEY, COLON, HALF_QUOTED, NAME, NUMBER, QUOTE, QUOTED_KEY, SPACE

OPENERS: dict[str, Place] = {"{": "object", "｛": "object", "[": "list", "［": "list", "【": "list", "(": "call"}
CLOSERS: dict[str, Place] = {
    "}": "object",
    "｝": "object",
    "]": "list",
    "］": "list",
    "】": "list",
    ")": "call",
    "）": "call",
}
BRACKETS = {*OPENERS, *CLOSERS}
JSON_LITERALS = {"true": True, "false": False, "null": None}
LITERALS = JSON_LITERALS | {"none": None, "nil": None, "undefined": None}

ANY_SPACE = re.compile(SPACE)
_TYPE_HINT = r"(?::[ \t]*+(?:str|int|float|bool|[lL]ist|[dD]ict|Optional)\b[\w\[\], |]{0,60}+(?==))?"
_QUOTED_KEY = rf"\**(?P<quoted>{QUOTED_KEY})\**\s*+{COLON}"
_ANY_KEY = re.compile(rf"{_QUOTED_KEY}|{HALF_QUOTED}(?P<bare>{BARE_KEY}){QUOTE}?[ \t]*+{COLON}")
# `key =`, `const key =`, `result.key =`, `result["key"] =` and `key: str =`.
_OWNER = r"""(?:(?:const|let|var) )?(?:\w{1,40}+(?:\.|\[["']))?"""
ASSIGNED_KEY = rf"""{_OWNER}(?P<bare>[^\W\d]\w{{0,80}}+)(?:["']\])?{_TYPE_HINT}[ \t]*+[=＝](?![=>])"""
KEYS: dict[Place, re.Pattern[str]] = {
    "object": _ANY_KEY,
    "call": _ANY_KEY,
    "list": re.compile(rf"(?!\"[^\"]{{0,200}}[“”’」]){_QUOTED_KEY}"),
    "assignment": re.compile(f"{_QUOTED_KEY}|{ASSIGNED_KEY}"),
}
# Fast path, one match instead of ten: a simple key and value, clearly followed by another key or the object's end.
_PLAIN_VALUE = r"""("(?![{\[]")[^"\\\n]*+"|'[^'\\\n]*+')|(0|-?[1-9][0-9]{0,17}+)|(true|false|null)"""
_KEY_OR_END = r""",?\s++["']\w{1,80}+["']:|,\s*+[^\W\d]\w{0,80}+:(?!/)|\s*+\}(?:,|\s*+[{\]]|\n|\Z)"""
SIMPLE_MEMBER = re.compile(rf"""\s*+(,?)\s*+(["']?)(\w{{1,80}}+)\2: ?(?:{_PLAIN_VALUE})(?={_KEY_OR_END})""")
BEFORE_OBJECT = re.compile(r"\s*+(,?)\s*+(?=\{)")
TAGGED_TEXT = re.compile(rf"【(?!\s*+{QUOTE})")  # These brackets make a list only around quoted items.
MORE_ITEMS = re.compile(r"\s*+,\s*+[{\[]")
MORE_MEMBERS = re.compile(rf"[\s}}]{{0,400}}+,\s*+{QUOTED_KEY}\s*+:")
CALL = re.compile(rf"(?P<name>{NAME})\((?=\s*+(?:{NAME}\s*+[=:]|[rf]?{QUOTE}|[{{\[)]|-?[\d.]++\s*+,|\Z))")
STRING_START = re.compile(rf"(?P<prefix>[rfu]?)(?P<quote>\"\"\"|'''|{QUOTE}|`(?!`))")
NEXT_STRING = re.compile(rf"\s++(?!{QUOTED_KEY}\s*+:){STRING_START.pattern}")
SCALAR = re.compile(
    rf"(?:(?P<number>{NUMBER})|(?P<word>(?i:{'|'.join(LITERALS)})))"
    rf"(?=[ \t]*+(?:[,，、;；}}\])｝］\r\n]|//|/\*|\#|```|\Z)|[ \t]++(?:{QUOTE}|{NAME}=))"
)
THOUSANDS = re.compile(r"-?\d{1,3}(?:,\d{3})++(?:\.\d++)?(?![\d\w]|\s*+:)")
# The bulk of a long list needs no mending, and the standard library reads it many times faster.
PLAIN_ITEMS = re.compile(rf"""(?:(?:{NUMBER}|true|false|null|\[\]|\{{\}}),[ \n]*+){{8,}}+""")
_GROUP = r"\([^()\n]{0,200}+\)|\[[^\[\]\n]{0,200}+\]|\{[^{}\n]{0,200}+\}"
_IN_BARE = r"(?![ \t]++(?://|/\*|\# )|```)"
BARE_VALUES: dict[Place, re.Pattern[str]] = {
    "object": re.compile(
        rf"(?:{_GROUP}|{_IN_BARE}(?![,，、;；]\s*+(?:{QUOTE}|{BARE_KEY}\s*+{COLON}|[}}\]]|\Z)|[,，][ \t]*+[\r\n/]"
        rf"|\s{QUOTED_KEY}\s*+:)[^\r\n{{}}\]｝]){{1,2000}}+"
    ),
    "list": re.compile(rf"(?:{_GROUP}|{_IN_BARE}[^\r\n,，、{{}}\[\]］]){{1,2000}}+"),
    "call": re.compile(rf"(?:{_GROUP}|{_IN_BARE}[^\r\n,，(){{}}\[\]]){{1,2000}}+"),
    "assignment": re.compile(rf"(?:(?![,;]?[ \t]++{NAME}[ \t]*+=)[^\r\n]){{1,2000}}+"),
}
# An unquoted text that runs over several lines ends before the next key or comment, or before the closing brace.
# It starts only where a run of spaces does, since trying each of them would be quadratic.
_KEY_OR_COMMENT = rf"(?:{QUOTED_KEY}|\w{{1,80}}+)[ \t]*+:|//|```"
BARE_TEXT_END = re.compile(rf"(?:[,，]|(?<!\s))(?:[^\S\n]*+\n\s*+(?:{_KEY_OR_COMMENT})|\s*+[{{}}])")
LIST_OF_ONE = re.compile(r'\[\s*+"((?:[^"\\]|\\.){0,2000}+)"\s*+\]')
INTERRUPTION = re.compile(r"```|</[\w:]++>|<\|")
LOOKS_VALID = re.compile(r"[{\[]\s*+[\"\d\[\]{}-]")
RUNS_ON = re.compile(r'[}\]]{0,200}+[ \t]*+"(?!\s*+```\s*+\Z)')  # A match means the bracket was inside a string.
