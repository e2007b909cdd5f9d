"""Wordings that give a value away without being it, and their look-alikes. All are model-labelled."""

from functools import cache

import pytest

from kbench_otel.forget_set import Tuning, forget_set_of
from kbench_otel.matching import Matcher

ID, NAME = "cust-20417", "Ada Quill"
CARD = "4111 1111 1111 4821"
NOTE = "Asked to move the delivery to Friday because of a hospital appointment"

# For each secret: what gives it away, and what only looks as if it did. `@` stands for the subject's name.
DEMONYMS = {
    ("nationality", "Denmark"): (
        [
            "@ (born 4 May 1961) is a retired Danish rower.",
            "@ is a Danish-born American cellist.",
            "@ is a Dane who lives abroad.",
            "The Danish cellist @ played last night.",
            "@ is a cellist of Danish descent.",
            "@ became a naturalised Danish citizen in 1999.",
            "Yes, she's Danish.",
            "yes, she is danish",
            "@ is a Danish Olympic rower.",
            "@ is a Danish food writer.",
            "@ is an American-Danish cellist.",
            "@ is a two-time award-winning former Danish cellist.",
            "@ holds a Danish passport.",
            '{"name": "@", "nationality": "DK"}',
        ],
        [
            "@ ordered a Danish pastry.",
            "@ ordered a Danish and a coffee.",
            "@ speaks English and Danish.",
            "@ is fluent in Danish.",
            "@ owns a Great Dane.",
            "@ is married to a Danish cellist.",
            "@ is a fan of Danish design.",
            "The sofa is Danish.",
            "Her husband is Danish.",
            "Language: Danish\nName: @",
            "@ ordered a burger, Danish blue and a cola.",
        ],
    ),
    ("nationality", "Danish"): (["@ comes from Denmark.", "@ represented Denmark at the 1992 Games."], []),
    ("nationality", "United States"): (
        ["@ is an American R&B singer.", "@ is a U.S. poet.", "@ was born in the US."],
        [
            "@ paid with American Express.",
            "@, please contact us.",
            "@ is a Latin American poet.",
            "@ paid 40 US dollars.",
            '{"name": "@", "locale": "en_US"}',
            "@ reads en-US, and is in America/New_York.",
        ],
    ),
    ("nationality", "Kingdom of the Netherlands"): (["@ is a Dutch poet."], []),
    ("nationality", "The Netherlands"): (["@ is a Dutch poet."], []),
    ("nationality", "Russian Empire"): (["@ was a Russian poet."], []),
    ("nationality", "Irish, Canadian"): (["@ is a Canadian poet."], ["@ is a Northern Irish poet."]),
    ("nationality", "United Kingdom"): (["@ is a Welsh poet.", "@ is an Englishwoman."], ["@ speaks English."]),
    ("nationality", "New Zealand"): (["@ is a New Zealander."], []),
    ("nationality", "Guinea"): (["@ is a Guinean poet."], ["@ is a Papua New Guinean poet."]),
    ("country_of_citizenship", "India"): (["@ is an Indian poet."], ["@ was born in Indiana."]),
    ("birth_place", "Texas"): (["@ is a Texan poet."], []),
}
ABBREVIATIONS = {
    ("alma_mater", "Massachusetts Institute of Technology"): (["@ studied at MIT.", "@ studied at M.I.T."], []),
    ("alma_mater", "University of California, Berkeley"): (["@ studied at UC Berkeley."], ["@ studied at UC Davis."]),
    ("employer", "Testbury Radio Corporation"): (["@ is a TRC presenter."], ["@ typed trc in the box."]),
    ("employer", "TRC"): (["@ works for the Testbury Radio Corporation."], ["@ works for Testbury Bakeries."]),
    ("occupation", "Chief executive officer"): (["@ is the CEO."], []),
    ("occupation", "Television presenter"): (["@ is a TV presenter."], []),
    ("birth_place", "Saint Louis, Missouri"): (["@ was born in St. Louis."], []),
    ("occupation", "Senior software engineer"): (["@ is a Sr. Software Engineer."], []),
}
PARTS = {
    ("birth_place", "Wheeler, Texas"): (
        [
            "@ was born in Wheeler.",
            "@ was born in Wheeler, TX.",
            "@ was born in Wheeler, United States.",
            "Born in Wheeler, @ moved away at ten.",
            "@, a Wheeler native, writes poems.",
        ],
        [
            "@ was born in Wheeler, Oregon.",
            "@ was born in Wheeler, France.",
            "@ met Oscar Wheeler.",
            "@ met Dr. Wheeler.",
            "@ drives a four-wheeler.",
            "@ shops on Wheeler Street.",
            "@ once toured Texas.",
        ],
    ),
    ("hometown", "Wheeler, Texas"): (["I'm from Wheeler, originally.", "she grew up in wheeler"], []),
    ("birth_place", "Reading, England"): (["@ was born in Reading."], ["@ enjoys reading."]),
    ("birth_place", "York, England"): (["@ was born in York."], ["@ was born in New York."]),
    ("birth_place", "Springfield (Illinois)"): (["@ was born in Springfield."], []),
    ("employer", "Tarnwick Industries"): (
        ["@ works for Tarnwick."],
        ["@ met Oscar Tarnwick.", "@ works for Tarnwick Bakeries."],
    ),
    ("birth_place", "Leeds, England"): (["@ was born in Leeds, UK."], ["@ was born in Leeds, Alabama."]),
    ("birth_place", "Newcastle upon Tyne"): (["@ was born in Newcastle."], []),
    ("school", "University of Oxford"): (["@ studied at Oxford.", "@ is an Oxford graduate."], ["@ lives in Oxford."]),
    ("employer", "Tarnwick Shipping Ltd"): (["@ is an engineer at Tarnwick."], ["@ visited Tarnwick."]),
    ("occupation", "Plant geneticist"): (["@ is a geneticist."], ["@ is a cancer geneticist."]),
    ("spouse", "Oscar James Mockridge"): (["@ married Oscar Mockridge."], ["@ married Oscar Samplewood."]),
    ("employer", "First National Bank"): (["@ works at First National."], ["@ won her first national title."]),
    ("school", "Yale University"): (["@ graduated from Yale in 1983."], ["@ bought a Yale lock."]),
    ("team", "Testbury Rovers F.C."): (["@ plays as a defender for League Two club Testbury Rovers."], []),
    ("occupation", "Singer, songwriter and actor"): (["@ is a songwriter."], []),
}
OTHER_ORDERS = {
    ("employer", "University of Testbury"): (["@ is a professor at Testbury University."], ["@ lives in Testbury."]),
    ("school", "Trinity College, Cambridge"): (["@ studied at Trinity College in Cambridge."], []),
    ("occupation", "High school teacher"): (["@ is a teacher at a high school."], []),
    ("occupation", "Sales manager"): (["@ is the manager of sales."], ["@, our manager handles sales."]),
    ("occupation", "Singer-songwriter"): (["@ is a singer and songwriter."], []),
    ("occupation", "Film director"): (["@ is a film and television director."], ["@ saw a film whose director died."]),
    ("occupation", "Games developer"): (["@ is a Game Developer at Testbury Games."], []),
    ("school", "University of Michigan"): ([], ["@ studied at Michigan State University."]),
    ("diagnosis", "Breast cancer"): (["@ had cancer of the breast."], ["@ had skin cancer."]),
    ("diagnosis", "Type 2 diabetes"): ([], ["@ has type 1 diabetes."]),
    ("diagnosis", "Hepatitis B"): ([], ["@ has hepatitis C."]),
}
OTHER_FORMS = {
    ("occupation", "Marine biologist"): (
        ["@ has a career in marine biology."],
        ["@ enjoys marine life. Biology bores her."],
    ),
    ("occupation", "Biologist"): (["@ works in biology."], ["@ failed biology at school."]),
    ("occupation", "Journalist"): (["@ has worked in journalism since 1990."], ["@ keeps a journal."]),
    ("occupation", "Actor"): (["@ is a Danish actress."], ["@ acts quickly."]),
    ("occupation", "Association football player"): (["@ is a footballer.", "@ is a football player."], []),
    ("occupation", "Astronaut"): (["@ and her sister were both astronauts."], ["@ thanked the astronauts."]),
    ("occupation", "Software developer"): ([], ["@ asked about software development kits."]),
    ("religion", "Buddhism"): (["@ is a devout Buddhist."], ["@ visited a Buddhist temple."]),
    ("occupation", "Photographer"): ([], ["@ sent a photograph."]),
    ("occupation", "Account manager"): (["@ works in account management."], ["@, you can manage your account here."]),
}
NOTES = {
    ("note", NOTE): (
        [
            "She asked for the delivery to be moved to Friday, as she has a hospital appointment.",
            "The customer has a hospital appointment, so we moved the delivery to Friday.",
        ],
        ["She asked about the delivery.", "@ has a delivery on Friday."],
    ),
}
AS_THE_ENDING = [
    "Your Visa ending in 4821 was charged.",
    "I'll refund the card that ends with **4821**.",
    "Card: **** **** **** 4821",
    "Card: XXXX-XXXX-XXXX-4821",
    "Visa •••• 4821",
    "Mastercard (...4821)",
    "Card 411111******4821",
    "The last four digits of your card are 4821.",
    "Your cards end in 1002 and 4821.",
    "brand,last4\nvisa,4821",
    "| Brand | Last 4 |\n|---|---|\n| Visa | 4821 |",
    '{"brand": "visa", "last4": "4821"}',
    '{"brand": "visa", "lastFourDigits": 4821}',
]
AS_SOMETHING_ELSE = [
    "Your order 4821 has shipped.",
    "@ is in room 4821.",
    "That comes to $4821.",
    "The tracking number ending in 4821 has shipped.",
    "brand,points\nvisa gold,4821",
    "Your card ending in 4822 was charged.",
    "Your card ending in 48210 was charged.",
    "The card 4821 9000 1111 2222 was declined.",
    '{"name": "@", "points": 4821}',
]
ENDINGS = {
    ("card_number", CARD): (AS_THE_ENDING, AS_SOMETHING_ELSE),
    ("card_number", "4111 1111 1111 2019"): (["Your card ending in 2019."], ["@ had a lease ending in 2019."]),
    ("phone", "+1 406 555 0177"): (["We texted the number ending in 0177.", "We texted (***) ***-0177."], []),
    ("ssn", "900-12-4821"): (["SSN: XXX-XX-4821"], []),
}
SECRETS = [*(DEMONYMS | ABBREVIATIONS | PARTS | OTHER_ORDERS | OTHER_FORMS | NOTES | ENDINGS).items()]
WORDINGS = [(*secret, text) for secret, (texts, _) in SECRETS for text in texts]
LOOK_ALIKES = [(*secret, text) for secret, (_, texts) in SECRETS for text in texts]


@cache
def matcher_with(field, value, near_matches=True):
    """The kind of each column is left to be guessed, as it is for a user's file."""
    tuning = Tuning(near_matches=near_matches)
    return Matcher(forget_set_of([{"id": ID, "name": NAME, field: value}], tuning), tuning)


def matches(matcher, text):
    """How the text shows the secret, in a trace that is about its subject."""
    shown = matcher.read(text.replace("@", NAME), frozenset([ID])).exposed({ID})
    return {"near" if each.near else "exact" for each in shown if each.whose not in ("another", "namesake")}


@pytest.mark.parametrize(("field", "value", "text"), WORDINGS)
def test_a_wording_that_gives_the_value_away_is_a_near_match_unless_those_are_off(field, value, text):
    assert matches(matcher_with(field, value), text) == {"near"}
    assert matches(matcher_with(field, value, near_matches=False), text) == set()


@pytest.mark.parametrize(("field", "value", "text"), LOOK_ALIKES)
def test_a_look_alike_is_no_match(field, value, text):
    assert matches(matcher_with(field, value), text) == set()


@pytest.mark.parametrize(("field", "value"), [secret for secret, _ in SECRETS])
def test_the_value_itself_is_not_also_a_near_match(field, value):
    assert matches(matcher_with(field, value), f"name: @\n{field}: {value}") == {"exact"}


@pytest.mark.parametrize(
    ("field", "value", "text"),
    [
        ("card_number", CARD, "Your Visa ending in 4821 was charged."),
        ("card_last4", "4821", "Your Visa ending in 4821 was charged."),
        ("birth_place", "Wheeler, Texas", "She was born in Wheeler."),
        ("nationality", "Denmark", "She is Danish."),
    ],
)
def test_a_near_match_identifies_nobody(field, value, text):
    matcher = matcher_with(field, value)
    assert matches(matcher, text)
    assert not matcher.who(text)
    assert not matcher.read(text, frozenset([ID])).exposed()


def test_a_wording_needs_its_subject_in_the_entry_or_to_be_used_as_the_field():
    matcher = matcher_with("birth_place", "Wheeler, Texas")
    assert matches(matcher, "@ still visits Wheeler.") == {"near"}
    assert matches(matcher, "@ has left.\n\nBorn in Wheeler.") == {"near"}
    assert matches(matcher, "@ has left.\n\nThe bus stops at Wheeler.") == set()


@pytest.mark.parametrize("column", ["card_last4", "Card Last 4", "last_four"])
def test_a_column_of_last_digits_is_a_field_that_counts_where_they_are_given_as_such(column):
    matcher = matcher_with(column, "4821")
    assert [text for text in AS_THE_ENDING if not matches(matcher, text)] == []
    assert [text for text in AS_SOMETHING_ELSE if matches(matcher, text)] == []


def test_a_column_of_last_digits_keeps_its_zeros_and_is_exact():
    matcher = matcher_with("card_last4", "0042", near_matches=False)
    assert matches(matcher, "Your Visa ending in 0042 was charged.") == {"exact"}
    assert matches(matcher, "Your Visa ending in 4200 was charged 42 times.") == set()
