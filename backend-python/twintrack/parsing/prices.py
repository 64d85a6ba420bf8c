"""Penalties ("prices") for the ways to read a reply. `choice` adds them up and takes the cheapest reading."""

from collections.abc import Iterable

# Readings whose prices differ by less than this are equally likely.
TIE = 20
# When a candidate that was meant as the answer fails, readings that cost over this much more are ruled out.
REACH = 60
# A reading at this price is not taken, even where there is no other.
NEVER = 1000

PRICES = {
    # How a value was fitted. These sum to less than TIE, so they only pick a union's branch or one of two titles.
    "key_spelling": 1,
    "key_synonym": 1,
    "converted": 1,
    "enum_spelling": 1,
    "double_encoded": 1,
    "unwrapped": 1,
    "wrapped": 2,
    "dropped_key": 2,
    "dropped_cut": 3,
    # Where the candidate is in the reply, and what the words before it say.
    "items_in_a_row": -40,
    "in_sentence": 20,
    "unannounced": 40,
    "aside": 140,
    "cut": 140,
    "example": 220,
    "placeholders": 240,
    # Its notation. The looser one is, the more text there is that only looks like it.
    "yaml": 300,
    "tags": 320,
    "table": 340,
    "labelled_lines": 380,
    "list": 400,
    "list_in_sentence": 420,
    "plain_text": 500,
    # After a refusal or an error text, an object may still be an answer, but an example or loose lines are not.
    "declined": 780,
    "template": NEVER,
    "variables": NEVER,
    "withdrawn": NEVER,
    "disclaimed": NEVER,
    "made_up_turn": NEVER,
}


def price_of(names: Iterable[str]) -> int:
    """Each name counts once. Syntax repairs are free: broken JSON is just as likely to be the answer."""
    return sum(map(PRICES.__getitem__, PRICES.keys() & names))
