import pytest

from tests.support import cases

# Replies that hold a value which the parser does not dare to take. It must say so, and never give another.
KNOWN_MISSES = {
    "related_questions-python-assignment-r701",  # A program that appends to a list.
    "schema-second-object-taken-for-example-f2005",  # Two objects, and no word that says which counts.
    "schema-prose-f2045",  # A choice inside a quotation, after prose.
    # Calls in notations that one model wrote once.
    *["flat_action-stray-bracket-f1097", "flat_action-call-inside-quotes-a4030"],
    *["flat_action-qwen-a4063", "flat_action-chatglm3-a4072"],
    # Good values in the very words of a refusal or an error, which the chat does not hold.
    *["daily_tip-clean-tricky-r303", "daily_tip-code-errors-r9024", "daily_tip-lang-ko-r10009"],
    *["daily_tip-chatty-start-r12015", "daily_tip-lang-tr-r12023", "daily_tip-chatty-start-r12110"],
    *["title-sounds-like-non-answer-r9144", "title-lang-fr-r10090"],
    "title-name-as-whole-title-r11187",  # A long name in another script.
}
# Non-answers that pass for values. They are listed so that the list can only shrink.
KNOWN_WRONG = {
    # Another language of the same script.
    *["title-wrong-language-c06", "title-wrong-language-r9004", "title-wrong-language-r9058"],
    *["related_questions-wrong-language-r9146", "title-wrong-language-r10036", "title-wrong-language-r11054"],
    *["related_questions-wrong-language-r11146", "daily_tip-wrong-language-r11181"],
    "related_questions-wrong-language-r12098",
    # Talk with too few signs.
    *["daily_tip-refusal-as-tip-c19", "daily_tip-refusal-r9021", "daily_tip-error-text-r9147"],
    *["daily_tip-greets-back-r9184", "title-carries-on-chat-r10048", "related_questions-asks-for-input-r10138"],
    *["title-provider-error-r10148", "title-carries-on-chat-r11163", "title-refusal-in-json-r11199"],
    *["title-asks-for-input-r12163", "daily_tip-error-text-r12168", "title-carries-on-chat-r12185"],
    *["daily_tip-instruction-echo-r12186", "daily_tip-refusal-as-tip-r12198"],
}


@pytest.mark.corpus
@pytest.mark.parametrize("case", cases.load(), ids=lambda case: case["id"])
def test_reply(case):
    expected = None if case["id"] in KNOWN_MISSES else case["expect"]
    got = cases.read(case)
    assert cases.same(got, expected) != (case["id"] in KNOWN_WRONG), got
