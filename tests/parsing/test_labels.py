import pytest

from twintrack import match_label

LABELS = ["Art", "Health", "Q3 Plan", "Team A", "C", "C#", "R&D", "Work - Clients", "Work", "None", "Cooking", "Café"]
LABELS += ["前端开发", "投资理财", "🎵 Music", "Tea or Coffee", "Photography", "Interior Design Home"]


@pytest.mark.parametrize(
    ("text", "label"),
    [
        ("ｈｅａｌｔｈ", "Health"),
        ("**Health**.", "Health"),
        ("Space: Health", "Health"),
        ("Helath", "Health"),
        ("Photografy", None),
        ("Photogaphy", "Photography"),
        ("cafe", "Café"),
        ("music", "🎵 Music"),
        ("R and D", "R&D"),
        ("c#", "C#"),
        ("Work - Clients", "Work - Clients"),
        ("Work - Clients - calls and contracts", "Work - Clients"),
        ("Work - the day job", "Work"),
        ("Health: sleep, Cooking, sport", "Health"),
        ("tea or coffee", "Tea or Coffee"),
        ("None", "None"),
        ("投资理才", "投资理财"),
        ("投資理財", "投资理财"),
        ("Smart home", None),
        ("Wealth", None),
        ("Interior Design Game", None),
        ("Booking", None),
        ("Q4 Plan", None),
        ("Team B", None),
        ("C++", None),
        ("后端开发", None),
        ("Art or Health", None),
        ("Art, Health", None),
        ("n/a", None),
        ("", None),
    ],
)
def test_match(text, label):
    assert match_label(text, LABELS) == label


def test_the_candidate_itself_comes_back_and_two_of_one_name_are_a_tie():
    first, second = {"name": "Writer", "id": 1}, {"name": "Writer", "id": 2}
    assert match_label("writer", [first, "Reader"]) is first and match_label("writer", [first, second]) is None


def test_a_typo_as_near_to_two_labels_is_a_tie():
    assert match_label("Plannin", ["Planning", "Plannine"]) is None
