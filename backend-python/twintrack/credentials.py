"""Finds passwords, keys and card numbers in text, so that they reach neither a provider nor a sidebar."""

import re
from collections.abc import Iterable, Iterator

MASK = "•••"  # It is in no language, and is no Markdown.

_MAX_KNOWN = 200
# Edges are ASCII only, since Chinese puts no space around a key.
_START = r"(?<![A-Za-z0-9])"
_RUN = r"[A-Za-z0-9_-]"

# ---- Credentials that their form gives away --------------------------------------------------------------------------

_PREFIXES = (
    r"sk-|[rs]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|npm_|pypi-|gsk_|xai-|nvapi-|r8_"
    r"|pplx-|tvly-|shp(?:at|ss)_|dop_v1_|dckr_pat_|GOCSPX-|ms-(?=[0-9a-f]{8}-)|ALTAK-"
)
_TOKEN = re.compile(
    rf"{_START}(?:(?:{_PREFIXES})(?![a-z_-]{{0,40}}+(?![0-9A-Z])){_RUN}{{12,}}+"
    rf"|(?:AKIA|ASIA)[A-Z0-9]{{16}}|(?:AIza|ya29\.|LTAI|AKID|AKLT){_RUN}{{12,}}+=*+"  # The clouds
    rf"|(?<!{_RUN})(?:eyJ|SG\.){_RUN}{{8,}}+(?:\.{_RUN}++){{1,4}}+"  # JWT, SendGrid
    r"|[0-9a-f]{32}\.[A-Za-z0-9]{16}"  # Zhipu
    r"|bce-v3/[A-Za-z0-9/-]{20,}+|\d\d\.[0-9a-f]{32}\.\d++\.\d++\.[\d-]++"  # Baidu
    rf"|\d{{8,10}}:AA{_RUN}{{30,}}+)"  # Telegram
)
# A paste may lack its last line, so the body alone ends the match.
_PRIVATE_KEY = re.compile(
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY[A-Z ]{0,6}-----"
    r"(?:\s|\\[nr]|[A-Z][\w-]{2,20}: \S++|[A-Za-z0-9+/=]{16,}+|[A-Za-z0-9+/=.]++(?=\s*+(?:\\n)?-----END))*+"
    r"(?:-----END [A-Z ]{0,30}-----)?"
)
# Only the issuers' own ranges and lengths, since one number in ten passes the checksum by chance.
_CARD = re.compile(
    r"(?<![A-Za-z0-9#.-])(?:(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d\d([ -]?)\d{4}\1\d{4}\1\d{4}"
    r"|62\d\d([ -]?)\d{4}\2\d{4}\2\d{4}\2\d{3}|3[47]\d\d([ -]?)\d{6}\3\d{5})(?![A-Za-z0-9])"
)
_OTHER_NUMBER = re.compile(
    r"(?:order|tracking|invoice|ticket|serial|[_ ]id|订单|单号|编号|流水)(?:(?!card|卡)\D){0,14}\Z", re.I
)

# ---- Credentials that their place gives away -------------------------------------------------------------------------

_PLACED = re.compile(
    r"://[^\s:/@]{0,100}+:([^\s/]{1,200})@(?=[\w\[$])"  # Up to the last @, which people often leave unescaped.
    r"|(?:Bearer|Basic|Authorization[\"']?: ?[\"']?[A-Za-z]++) (?![a-zA-Z][a-z-]*+(?![\w=]))([!#-&(-+.-~-]{8,}+)"
    r"|\b(?:mysql\w*+|mariadb|mongo\w*+)\b[^\n]{0,120}? -p ?[\"']?(?![\d-]++\s|[a-z_]++(?:\s|\Z))([!#-&(-~]{4,}+)"
    r"|\b(?:sshpass -p|redis-cli[^\n]{0,80}? -a|docker login[^\n]{0,80}? -p|--pass(?:word)?) [\"']?([!#-&(-~]{4,}+)"
    r"|\s(?:-u|--user) ?[\"']?[\w.@-]{1,80}+:(?!\d++\s)([!#-&(-~]{4,}+)"
    r"|(?i:identified by|with password) '([^'\n]{1,200})'"
    r"|(?:hooks\.slack\.com/services|discord\.com/api/webhooks|feishu\.cn/open-apis/bot/v2/hook)/([\w/-]{20,}+)",
    re.ASCII,
)
_NAME = re.compile(
    r"(?:(?P<password>pass(?:word|wd|phrase|code)|pwd|(?<![a-z])(?:pass|pw|psk|pin|cvv|cvc)|密码|密碼|口令)"
    r"|secret|token|credential|signature|sess(?:ion)?"
    r"|(?:api|app|access|account|secret|private|auth|master|license)[ _-]?key"
    r"|(?<![a-z])(?:key|appid|sig|ak|sk|auth)|密钥|密鑰|秘钥|令牌)(?:[_-]?(?:id|key|base)|(?<=[a-z])\d)?(?!(?<=[a-z])[a-z])",
    re.IGNORECASE,
)
_EVERYDAY_NAMES = ("key", "appid", "sig", "ak", "sk", "auth", "sess")
_LINK = re.compile(
    r"(?:[\"'*`\]]{1,2}+(?! \w++=))?+(?:(?P<equals>[ \t]*+(?::?=>?|: ?str ?=)(?!=)|>(?=[^<\s]++</))|[ \t]*+[:：]\*{0,2}"
    r"|(?P<said>(?: (?:for|of|to|on)(?: [\w.@'-]++){1,4}?)? (?:is|was)(?: now| still| set to)?:?(?= )"
    r"| ?(?:我|就|都|还|已经?|也)?(?:是|为|為|[改换设][成为]了?|设置[成为]了?|[填用]的是)[:：]?)"
    r"| (?:to|as)(?= )|)[ \t]*+"
)
_VALUE = re.compile(
    r"[\"“「`]([^\"”」`\n]{1,200})[\"”」`]|['‘]([^'’\n]{1,200})['’]|((?:(?![&;]\w+=|</)[!#-&(-+\--~])++)"
)
# What stands for a credential: a variable, a call, a slot, a type, or a mask.
_STAND_IN = re.compile(
    r"\$(?:\{|\(|[A-Z_]+\Z|[a-z_]+\Z)|[<{\[(%]|[*xX•.]+\Z|[A-Za-z_][A-Za-z_.]*[(\[]|[A-Za-z_]+(?:\.[A-Za-z_]+)+\Z"
    r"|(?i:your|(?:none|null|nil|true|false|yes|no|str|string|undefined)\Z|(?:[a-z]+_)*(?:password|pwd|token|key)\Z)"
)
_WORD = re.compile(r"[A-Za-z][a-z]*(?:[-/'][A-Za-z][a-z]*)*|[A-Z]+")
# "My password is wrong" describes it, where "my password is swordfish" gives it away.
_DESCRIBES = re.compile(
    r".*(?:ed|ing|ly|less|ble|ive|ent|en|ure|ect|lid|ty)|wrong|weak|strong|safe|short|long|blank|right|fine|good|okay"
    r"|lost|gone|same|different|unknown|known|reset|null|simple|easy|hard|private|public|here|there|this|that|what"
    r"|unique|random|complex|optional|mandatory|necessary|important|enough|.{1,3}"
)
# Letters, digits and signs together. Near the word "password", that is one, however the sentence goes.
_STRONG = re.compile(
    r"(?<![\w!@#$%^&*])(?=[A-Za-z]\w*+[!@#$%^&*])(?=[!-~]{0,40}?\d)\w[\w!@#$%^&*]{7,40}+(?![.(]\w)", re.ASCII
)
_NEAR = 60
_CLAUSE_END = re.compile(r"[ \t]*(?:[\r\n,.;!，。]|\Z)| (?:and|but)\b")


def find(text: str) -> list[str]:
    """The credentials in a text that are distinctive enough to be recognized elsewhere, without their context."""
    found = (text[start:end] for start, end in _spans(text))
    return list(dict.fromkeys(each for each in found if len(each) > 5 and not _WORD.fullmatch(each)))[:_MAX_KNOWN]


def mask(text: str, known: Iterable[str] = ()) -> str:
    """The text with `MASK` for each credential in it, and for each `known` one wherever it stands."""
    pieces, position = [], 0
    for start, end in sorted(_spans(text)):
        pieces += [text[position:start], MASK] if start >= position else []
        position = max(position, end)
    text = "".join(pieces) + text[position:]
    for each in sorted(known, key=len, reverse=True):
        text = re.sub(re.escape(each), MASK, text, flags=re.IGNORECASE) if each.lower() in text.lower() else text
    return text


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from (found.span() for pattern in (_TOKEN, _PRIVATE_KEY) for found in pattern.finditer(text))
    yield from (found.span() for found in _CARD.finditer(text) if _is_card(found))
    for found in _PLACED.finditer(text):
        if not _STAND_IN.match(found[found.lastindex or 0]):
            yield found.span(found.lastindex or 0)
    position = 0
    while name := _NAME.search(text, position):
        span, position = _value_after(name)
        yield from [span] if span else []
    for found in _STRONG.finditer(text):
        if any(name["password"] for name in _NAME.finditer(text, max(0, found.start() - _NEAR), found.end() + _NEAR)):
            yield found.span()


def _is_card(found: re.Match[str]) -> bool:
    digits = [int(sign) for sign in reversed(found[0]) if sign.isdigit()]
    passes_luhn = (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
    return passes_luhn and not _OTHER_NUMBER.search(found.string, max(0, found.start() - 30), found.start())


def _value_after(name: re.Match[str]) -> tuple[tuple[int, int] | None, int]:
    """The span of the credential that a name such as "password" introduces, if any, and where to search on."""
    text = name.string
    link = _LINK.match(text, name.end())
    is_linked = link and (link[0] or not name[0].isascii())  # Chinese needs nothing between the two.
    if not (link and is_linked and (value := _VALUE.match(text, link.end(), link.end() + 2000))):
        return None, name.end()
    start, end = value.span(value.lastindex or 0)
    is_quoted = value.lastindex != 3
    end = end if is_quoted else start + len(text[start:end].rstrip(".;:?)}`"))
    if _STAND_IN.match(written := text[start:end]) or not written:
        return None, name.end()
    is_secret = _is_password(name, link, written, is_quoted, end) if name["password"] else _is_key(name, link, written)
    return ((start, end), end) if is_secret else (None, name.end())


def _is_key(name: re.Match[str], link: re.Match[str], written: str) -> bool:
    """Programs have many keys and tokens that are no secret, so the value must look random or be named as one."""
    if " " in written or not written.isascii():
        return False
    is_random = len(written) >= 16 and bool(re.search(r"\d[A-Za-z]+\d|[a-z][A-Z]+[a-z]+[A-Z]+[a-z]*\d", written))
    is_in_query = name.string[max(0, name.start() - 1) : name.start()] in ("?", "&") and len(written) > 5
    is_named = not name[0].lower().startswith(_EVERYDAY_NAMES) and len(written) > 5
    has_digit = any(map(str.isdigit, written)) and not written.isdigit()
    is_assigned = link["equals"] and not (name[0].lower().startswith("token") and written.replace("_", "").isalpha())
    return is_random or is_in_query or (is_named and bool(is_assigned or (has_digit and link[0].strip())))


def _is_password(name: re.Match[str], link: re.Match[str], written: str, is_quoted: bool, end: int) -> bool:
    is_linked = link[0].strip() not in ("", "to", "as")
    if link["equals"] or (is_quoted and is_linked):
        return not written.startswith("/")  # PWD=/home/ann
    if not _WORD.fullmatch(written):
        has_mark = bool(re.search(r"[\d!@#$%^&*]", written)) or (is_linked and written[0].islower())
        return has_mark and len(written) >= (3 if is_linked and written.isdigit() else 5 if is_linked else 6)
    if not is_linked or name[0].lower() in ("pin", "pass") or not _CLAUSE_END.match(name.string, end):
        return False
    return written.islower() and not _DESCRIBES.fullmatch(written)
