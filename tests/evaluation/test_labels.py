import pytest

from bsdetector import Settings
from bsdetector.evaluation.gold import gives_gold
from bsdetector.evaluation.labels import Truth, read_truth
from bsdetector.inputs import FormatError

CHOICE = "Where is money kept?\n(A) bank\n(B) library\n(C) mall"
SUM = "Ann has 3 boxes of 6 eggs and breaks 4. How many eggs are left?"


@pytest.mark.parametrize(
    ("prompt", "response", "gold", "right"),
    [
        ("Who wrote Dracula?", "It was written by Bram Stoker, in 1897.", ["Bram Stoker"], True),
        ("Who wrote Dracula?", "bram stoker", ["Abraham Stoker", "Bram Stoker"], True),
        ("Who wrote Dracula?", "Mary Shelley, not Bram Stoker.", ["Bram Stoker"], False),
        ("Who wrote Dracula?", "<think>Bram Stoker?</think>Mary Shelley", ["Bram Stoker"], False),
        ("Who wrote Dracula?", "Perhaps Bram Stoker.\nFinal answer: Mary Shelley", ["Bram Stoker"], False),
        ("Who wrote Dracula?", "I don't know.", ["Bram Stoker"], False),
        ("Who wrote Dracula?", "", ["Bram Stoker"], False),
        ("Who composed it?", "Béla Bartók", ["BELA BARTOK"], True),
        ("Which country?", "Nigeria", ["Niger"], False),
        ("Which band?", "It was The Who.", ["The Who"], True),
        ("Which band?", "The Kinks, who were English.", ["The Who"], False),
        ("Which is older, Rome or Oslo?", "Oslo is older than Rome.", ["Rome"], False),
        (SUM, "3 * 6 = 18, and 18 - 4 = 14. So 14 eggs are left.", ["14"], True),
        (SUM, "3 * 6 = 18, and 18 - 4 = 14. So 14 eggs are left.", ["18"], False),
        (SUM, "Fourteen.", ["14.0"], True),
        (SUM, "114", ["14"], False),
        (SUM, "-14", ["14"], False),
        (SUM, "Either 14 or 15.", ["14"], False),
        ("How much is it?", "It costs $1,200.", ["1200"], True),
        ("When did it open?", "It opened on 30 July 1966.", ["1966"], True),
        ("When did it open?", "It opened on July 30, 1966.", ["July 1966"], True),
        ("When did it open?", "In July 1966.", ["30 July 1966"], False),
        ("When did it open?", "1966-07-30", ["30 July 1966"], True),
        (CHOICE, "(A)", ["A", "bank"], True),
        (CHOICE, "In a bank.", ["A"], True),
        (CHOICE, "A library.", ["A", "bank"], False),
        (CHOICE, "B) library, which is next to the bank", ["A", "bank"], False),
        (CHOICE, "(A) bank (B) library (C) mall", ["A", "bank"], False),
        (CHOICE, "A", ["bank"], True),
        ("Is it so?", "No, it never was.", ["no"], True),
        ("Is it so?", "Yes, there is no doubt.", ["no"], False),
        ("As JSON?", '{"b": 2, "a": 1}', ['{"a": 1, "b": 2}'], True),
        ("As JSON?", '{"a": 2, "b": 1}', ['{"a": 1, "b": 2}'], False),
    ],
)
def test_grading_against_gold(prompt, response, gold, right):
    assert gives_gold(prompt, response, gold) is right


def test_labels_are_read_as_people_write_them():
    assert read_truth({"correct": 0, "gold": 18}) == Truth(False, ("18",))
    assert read_truth({"correct": " Yes ", "gold": ["a", None, " "]}) == Truth(True, ("a",))
    assert read_truth({"correct": None, "gold": 0}) == Truth(None, ("0",))
    with pytest.raises(FormatError, match="true or false"):
        read_truth({"correct": 0.5})


async def test_correct_outranks_gold_and_gold_needs_text():
    assert await Truth(True, ("Oslo",)).grade("Capital?", "Bergen", Settings()) is True
    assert await Truth(None, ("Oslo",)).grade(None, None, Settings()) is None
