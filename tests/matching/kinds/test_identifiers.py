import pytest

from tests.matching.people import alone, counts, counts_alone, exposed, matcher_of

CARD, IBAN, KEY = "5105-2210-7743-9018", "ZZ89370400440532013017", "demo_7hWq3ZpK9mXc2TvB"


def identifies(subject_id, value):
    return bool(matcher_of({"id": subject_id, "name": "Ada Quill", "occupation": "Lawyer"}).find(value).subjects)


@pytest.mark.parametrize(
    ("secret", "value"),
    [
        *(
            (CARD, text)
            for text in ("5105221077439018", "5105 2210 7743 9018", "51052210 77439018", "#5105.2210.7743.9018")
        ),
        *((CARD, text) for text in ("5105 2210 7743 9018 12/27", "/cards/5105221077439018/2", "1,5105221077439018,2")),
        (CARD, '{"card": 5105221077439018.0}'),
        (CARD, {"card": 5105221077439018}),
        ("5105221077439018", CARD),
        *(("2044.881937", text) for text in ("Account 2044.881937", "Account 2044881937")),
        (CARD, "statement-5105221077439018.pdf"),
        ("203.0.113.42", "from 203.0.113.42:8080"),
        ("20417730.15", "ledger 20417730.15"),
        ("900-55-0177", "900550177"),
        (IBAN, "ZZ89 3704 0044 0532 0130 17"),
        ("ZZ89 3704 0044 0532 0130 17", IBAN.lower()),
        ("QQ123456C", "QQ 12 34 56 C"),
        ("ACC-2041-7730", "acc20417730"),
        (KEY, f"Authorization: Bearer {KEY}."),
        (KEY, f"?key={KEY}&page=2"),
        (KEY, f"https://bot:{KEY}@git.example.org/repo"),
        (KEY, f"API_KEY={KEY}"),
        (KEY, f"`{KEY}`"),
        ("p%41ss*w0rd<b>\\n&amp;},x", "it is p%41ss*w0rd<b>\\n&amp;},x {ok}"),
        ("wJalr/K7MD+ENGbPxRfi==", "secret wJalr%2FK7MD%2BENGbPxRfi%3D%3D"),
    ],
)
def test_an_account_number_or_a_key_counts_alone(secret, value):
    assert counts_alone("account", secret, value)


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        *((CARD, text) for text in ("5105-2210-7743-9019", "15105221077439018", "5105-2210-7743-9018-01")),
        *((CARD, text) for text in ("5105 2210 7743 9018 4410", "0.5105221077439018")),
        *(("203.0.113.42", text) for text in ("203.0.113.421", "203.0.11.342", "203011342", "203.0.113.42.7")),
        (CARD, "7-5105221077439018.pdf"),
        (CARD, "5105, 2210, 7743, 9018"),
        (IBAN, "ZZ89 3704 0044 0532 0130 171"),
        *((KEY, text) for text in (f"{KEY}x", f"x{KEY}", f"{KEY}_old", KEY[:-1])),
    ],
)
def test_a_longer_or_different_one_is_no_match(secret, text):
    assert not counts("account", secret, text)


@pytest.mark.parametrize("secret", ["204177", "2041773", "AB2041", "10000000"])
def test_a_short_or_round_number_needs_its_subject(secret):
    assert counts("account", secret, f"It is {secret}.")
    assert not counts_alone("account", secret, f"It is {secret}.")


def test_a_pin_has_to_be_given_as_one():
    assert counts("pin", "4821", "Her PIN is 4821.")
    assert counts("pin", "4821", {"pin": 4821})
    assert not counts("pin", "4821", {"duration_ms": 4821})


def test_a_value_that_a_household_shares_exposes_each_of_them():
    matcher = matcher_of(*({"id": f"cust-100{n}", "account": CARD} for n in range(2)))
    assert alone(matcher, CARD) == {"cust-1000/account", "cust-1001/account"}


def test_a_value_that_a_crowd_shares_is_common():
    matcher = matcher_of(*({"id": f"cust-10{n}", "account": CARD} for n in range(20)))
    assert not exposed(matcher, CARD)
    assert exposed(matcher, CARD, ["cust-1017"]) == {"cust-1017/account"}


@pytest.mark.parametrize(
    ("subject_id", "value"),
    [
        ("cust-20417", "Look up CUST-20417."),
        ("cust-20417", "/records/cust-20417.json"),
        ("cust-20417", "cust_20417"),
        ("cust-20417", "_cust-20417_"),
        ("7c1e4b2a-9d40-4f3a-8b21-0a52686cde01", "7C1E4B2A9D404F3A8B210A52686CDE01"),
        ("deploy-key", "rotate deploy-key now"),
        ("42", {"customer_id": 42}),
        ("42", {"user.id": "42"}),
        ("42", {"user": {"id": 42}}),
        ("42", '{"customerId": 42}'),
        ("42", "GET /users/42/orders"),
        ("42", "Look up customer #42."),
        ("42", "SELECT * FROM people WHERE id = 42"),
        ("ada", {"username": "ada"}),
    ],
)
def test_an_id_identifies_its_subject(subject_id, value):
    assert identifies(subject_id, value)


@pytest.mark.parametrize(
    ("subject_id", "value"),
    [
        ("cust-20417", "cust-204170"),
        ("cust-20417", "cust-20417-2"),
        ("cust-20417", "old-cust-20417"),
        ("cust-20417", "xcust-20417"),
        ("cust-20417", "cust-20417@example.org"),
        ("a-1-234", "a-12-34"),
        ("deploy-key", "make a deploy key"),
        ("42", "There are 42 rows."),
        ("42", {"gen_ai.usage.input_tokens": 42}),
        ("42", {"order_id": 42}),
        ("42", {"thread.id": 42}),
        ("42", '{"valid": 42}'),
        ("42", "customer 42.5"),
        ("42", "user: 42 rows came back"),
        ("7", '{"role": "user", "content": "7"}'),
        ("20417", "Postcode 20417"),
        ("p-1", "see p. 1"),
        ("ada", "written in Ada"),
    ],
)
def test_a_look_alike_or_a_bare_number_identifies_nobody(subject_id, value):
    assert not identifies(subject_id, value)
