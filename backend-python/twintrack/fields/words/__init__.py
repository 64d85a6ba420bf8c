"""The parser's vocabulary, and beside it the words that only the checked fields need."""

from functools import cache
from pathlib import Path

from twintrack.parsing import words

WORDS = words.Words(*words.WORDS.folders, Path(__file__).parent)
keys, key_word, phrase = cache(WORDS.keys), cache(WORDS.key_word), cache(WORDS.phrase)
