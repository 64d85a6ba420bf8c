"""Backslashes in the strings of broken JSON: escapes are decoded, Windows paths and LaTeX stay as written."""

import re

from twintrack.parsing.syntax.strict import whole_characters

_SIMPLE = {'"': '"', "'": "'", "\\": "\\", "/": "/", "n": "\n", "r": "\r", "t": "\t", "b": "\b", "f": "\f"}
_ESCAPE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|.)", re.DOTALL)
_VALID_ESCAPE = re.compile(r"""\\(?:["'\\/bfnrt]|u[0-9a-fA-F]{4}|U00[0-9a-fA-F]{6})""")

_FOLDERS = r"""(?:\\[^\\\s"]{1,80}(?:(?<!\.\w{3}) [^\\\s"]{1,40}){0,3}(?=\\[^\\"]))*+\\(?![\\"])[^\\\s"]*"""
_DRIVE_PATH = re.compile(rf"(?<![A-Za-z0-9])[A-Za-z]:{_FOLDERS}")
_WHOLE_PATH = re.compile(r"(?:\\\\[\w.$-]+|[\w.~%-]+)(?:\\[\w.$*-][\w.$*() -]*+)++\\?")
# LaTeX commands that begin like \n, \r or \t. Those of \b and \f need no list: no model means a backspace.
_LATEX_COMMAND = re.compile(
    r"\\(?:n(?:eq?|u|abla|ot|otin|eg|leq|geq|mid)|r(?:ho|ight(?:arrow)?|angle|floor|ceil|m)"
    r"|t(?:imes|heta|ext(?:bf|it|rm|tt)?|anh?|au|o|op|ilde|riangle|frac|herefore))(?![A-Za-z])"
)
_UNESCAPED_COMMAND = re.compile(r"(?<!\\)\\(?:frac|sqrt|pi|alpha|sum|cdot|left|mu|sigma|int|leq?|geq?)\b")
_MATH = re.compile(r"\$[^$]{1,400}\$|\\[(\[]|\\[bf][a-z]{2}|\\[a-z]+\{|\\t(?:imes|heta)\b")


def has_bad_escape(written: str) -> bool:
    return "\\" in _VALID_ESCAPE.sub("", written)


def is_path(written: str) -> bool:
    """Whether a string so far is a Windows path with single backslashes, and so may end in one."""
    return bool(_DRIVE_PATH.match(written) or (_WHOLE_PATH.fullmatch(written) and has_bad_escape(written[:-1])))


def is_latex(text: str) -> bool:
    return bool(_UNESCAPED_COMMAND.search(text))


def decode(written: str, beside_latex: bool = False) -> str:
    if "\\" not in written:
        return written
    bad_escapes = has_bad_escape(written)
    if bad_escapes and _WHOLE_PATH.fullmatch(written):
        return written
    latex = bad_escapes or beside_latex or bool(_MATH.search(written))
    parts, position = [], 0
    for path in _DRIVE_PATH.finditer(written):
        if _is_meant_as_path(path[0]):
            parts += [_decode_escapes(written[position : path.start()], latex), path[0]]
            position = path.end()
    return whole_characters("".join([*parts, _decode_escapes(written[position:], latex)]))


def _is_meant_as_path(text: str) -> bool:
    """Tell `C:\\new` from the line break in `Plan B:\\nWait`."""
    is_usual_drive = text[0] in "CDEFcdef"
    return text[3:4] != "n" or (text[4:5].islower() and (is_usual_drive or has_bad_escape(text)))


def _is_command(written: str, position: int) -> bool:
    """The `\\ne` of "the cases:\\ne = 2" is a line break, since no formula goes on after a colon or a full stop."""
    if written[position + 1] in "bf":
        return written[position + 2 : position + 3].isalpha()
    ends_line = written[position + 1] == "n" and written.endswith((":", ".", "。", "：", "\\n", "```"), 0, position)
    return not ends_line and bool(_LATEX_COMMAND.match(written, position))


def _decode_escapes(written: str, latex: bool) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[0][1:]
        if len(code) > 1:
            return chr(int(code[1:], 16))
        if latex and _is_command(written, escape.start()):
            return escape[0]
        return _SIMPLE.get(code, escape[0])

    return _ESCAPE.sub(character, written)
