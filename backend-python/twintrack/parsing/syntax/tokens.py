"""The pieces of JSON as models write it, as fragments of regular expressions.

Every repetition is possessive or bounded, so that no match backtracks far.
"""

QUOTES = "\"'“”‘’「『«„＂"
QUOTE = f"[{QUOTES}]"
COMMA = "[,，、;；]"
CLOSER = r"[}\]｝］】]"

COMMENT = r"(?://(?:(?<=[\s,{\[]//)|(?= ))|\#(?= )|(?<=\s)\#)[^\n]{0,400}+|/\*(?s:.{0,2000}?)\*/"
# A backslash and an n between tokens is a line break that was escaped once too often.
SPACE = rf"(?:[\s\u200b-\u200f\u2060\ufeff]++|\\[nrt]|{COMMENT})*+"

QUOTED_KEY = r"""(?:"(?:[^"\\\n]|\\.){0,200}+"|'[^'\n]{0,200}+'|["“”‘「＂„][^"“”‘’「」＂\\\n]{1,200}+["“”’」＂])"""
_ESCAPED_PARTS = r"(?:\\_[\w.]{0,80}+){0,9}+"  # Some models write `max\_stops`, as if for Markdown.
BARE_KEY = rf"[\w$][\w.$-]{{0,80}}+{_ESCAPED_PARTS}(?: [\w-]{{1,40}}+){{0,3}}+"
NAME = rf"[^\W\d][\w.]{{0,80}}+{_ESCAPED_PARTS}"
HALF_QUOTED = r'(?:"(?=\w{1,80}+: *+["\[]))?'  # The opening quote of a key whose closing quote is missing.
COLON = r"(?::(?!//)|：|=>|=(?!=))"
NUMBER = r"-?(?:0|[1-9][0-9]{0,400}+)(?:\.[0-9]++)?+(?:[eE][-+]?[0-9]++)?+"
