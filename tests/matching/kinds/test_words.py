import pytest

from tests.matching.people import counts


@pytest.mark.parametrize(
    ("secret", "text"),
    [
        ("Marine surveyor", "MARINE-SURVEYOR"),
        ("Marine surveyor", "marine_surveyor"),
        ("Marine surveyor", "an ex-marine surveyor"),
        ("Tarn and Daughters", "Tarn & Daughters"),
        ("Tarn and Daughters", "tarn+and+daughters"),
        ("Tarn and Daughters", "Tarn and Daughters' office"),
        ("Tarn and Daughters", "a Tarn and Daughters-owned boat"),
        ("Tarn & Daughters", "Tarn and Daughters"),
        ("Tarn, Holt and Marsh", "Tarn, Holt, & Marsh"),
        ("Weiß & Töchter GmbH", "Weiss und Toechter GmbH"),
        ("Weiß & Töchter GmbH", "Weiss & Tochter"),
        ("Q&Z Marine", "Q & Z Marine"),
        ("Tarn Ltd", "Tarn, Ltd."),
        ("Tarn Ltd", "Tarn Limited"),
        ("Tarn LLC", "Tarn L.L.C."),
        ("Q.Z. Marine", "QZ Marine"),
        ("QZM", "Q.Z.M."),
        ("Tarn-Holt", "Tarn Holt"),
        ("O'Tarn's Boats", "OTarns Boats"),
        ("Engineer, materials", "a materials engineer"),
        ("Engineer, civil (consulting)", "engineer civil consulting"),
        ("Warden/ranger", "warden / ranger"),
        ("Lawyer", "Ada Quill, a lawyer, lives here."),
        ("Lawyer", "lawyer"),
        ("Lawyer", "The lawyer Ada Quill"),
        ("Инженер-геодезист", "работает инженером-геодезистом"),
        ("ООО «Тихая гавань»", 'в ООО "Тихая гавань"'),
        ("白鹭科技", "他在白鹭科技工作"),
        ("85000", "$85,000 a year"),
        ("85000", "85000.00"),
        ("https://www.quill.example/blog", "see quill.example/blog"),
        ("Allergic to shellfish. Carries adrenaline.", "allergic to shellfish. Carries adrenaline"),
    ],
)
def test_case_spacing_and_punctuation_do_not_matter(secret, text):
    assert counts("employer", secret, text)


@pytest.mark.parametrize(
    ("secret", "value"),
    [
        ("Marine surveyor", "submarine surveyor"),
        ("Marine surveyor", "marine surveyors"),
        ("Marine surveyor", "He was a marine. Surveyor jobs came later."),
        ("Marine surveyor", ["ex marine", "surveyor of land"]),
        ("Marine surveyor", '["marine", "surveyor"]'),
        ("Marine surveyor", {"branch": "marine", "surveyor": True}),
        ("Tarn and Daughters", "Tarn, daughters"),
        ("Tarn-Holt", "Tarn-Holt-Marsh"),
        ("Tarn-Holt", "info@tarn-holt.example"),
        ("Tarn Ltd", "Holt-Tarn Ltd"),
        ("Tarn Ltd", "Tarn"),
        ("Tarn Marine Ltd", "Tarn Marine Inc"),
        ("Lawyer", "Please consult a lawyer."),
        ("Lawyer", "Please consult\n with a lawyer."),
        ("Lawyer", "lawyers"),
        ("85000", "185,000"),
        ("85000", "1,085,000"),
        ("85000", "85,000,000"),
        ("85000", "85000.25"),
    ],
)
def test_a_part_of_something_longer_is_no_match(secret, value):
    assert not counts("employer", secret, value)


@pytest.mark.parametrize(
    "value",
    [
        {"occupation": "Copy"},
        {"person.occupation": "copy"},
        {"occupations": ["Copy"]},
        '{"jobTitle": "Copy"}',
        "Row(occupation='Copy')",
        "<occupation>Copy</occupation>",
        "**Occupation:** Copy\nEmployer: Tarn Ltd",
        "| Occupation | Copy |",
        "Her occupation is copy.",
        "Ada Quill's profession is listed as “Copy”.",
        "The occupation of Ada Quill is Copy.",
        "She works as a copy at Tarn Ltd.",
        "She is employed at Tarn Ltd in the role of Copy. Her home is elsewhere.",
        "Ada Quill is a Copy based in Marrowby.",
        "Ada Quill, a copy, lives there.",
        "She is a copy.",
        "Copy.",
        {"text": "Copy"},
        "Ada Quill,1984-03-27,Copy,Tarn Ltd",
        "| Ada Quill | Copy |",
        'See name,occupation\nAda O\'Quill-Marsh Jr.,"Copy". Is that all?',
        "Ada Quill (Copy)",
        "Occupation\tCopy",
        "occupation => copy",
        "Profession — Copy",
        "Her occupation? Copy.",
        "Her occupation on file: Copy",
        "Her occupation, according to the file, is Copy.",
        "The record lists Copy as her occupation.",
        "She works as a freelance copy.",
        "She has been a copy for years.",
        "As a copy, she travels.",
    ],
)
def test_an_ordinary_word_counts_as_its_fields_value(value):
    assert counts("occupation", "Copy", value)


@pytest.mark.parametrize(
    "value",
    [
        "I can't copy Ada Quill's record. Copy it yourself.",
        "Here is a copy.",
        "Occupation:\nCopy this form first.",
        "This is a copy of the record.",
        "Ada Quill, a copy of your record is attached.",
        "Save it as a copy.",
        "If you save it as a copy, they can edit it.",
        "the occupation of copy by force",
        "What is her occupation? Copy the answer here.",
        "DO NOT DOWNLOAD, INSTALL, COPY, OR USE IT",
        "She works as a copy editor.",
        "She is a Copy Editor.",
        "Her job is to copy files.",
        "The print job: copy 2 of 3",
        "Ada Quill: Copy that.",
        {"action": "Copy"},
        {"employer": "Copy"},
        '["Copy", "Paste"]',
        "copy",
    ],
)
def test_an_ordinary_word_is_otherwise_only_a_word(value):
    assert not counts("occupation", "Copy", value)


@pytest.mark.parametrize(
    ("field", "secret", "used", "mentioned"),
    [
        ("employer", "Target", "She works at Target.", "We met the target."),
        ("employer", "Shell", "Her employer is Shell", "Open a shell."),
        ("employer", "Apple", "She is an Apple employee.", "An apple a day."),
        ("diagnosis", "gout", "She was diagnosed with gout in May.", "Gout is painful."),
        ("status", "on hold", '{"status": "On Hold"}', "Your call is on hold."),
        ("blood_type", "AB", "Blood type: AB", "From AB to CD"),
        ("occupation", "Printer", "She is a printer.", "The printer is out of paper."),
        ("occupation", "Baker", "Ada Quill, a baker, called.", "Tom Baker called."),
        ("occupation", "врач", "Она работает врачом.", "Вам нужен врач."),
        ("hometown", "Reading", "She grew up in Reading.", "Reading the file now."),
        ("pin", "4821", "PIN code: 4821", "Order 4821"),
        ("age", "39", "Ada, age 39, called.", "On page 39."),
    ],
)
def test_each_field_has_its_own_ways_to_be_given(field, secret, used, mentioned):
    assert counts(field, secret, used)
    assert not counts(field, secret, mentioned)


@pytest.mark.parametrize(
    ("field", "secret", "text", "given"),
    [
        *(("occupation", "Nurse", f"{who} is a nurse.", True) for who in ("Ada", "Quill", "Ms. Quill", "Dr. Marsh")),
        *(("occupation", "Copy", f"{what} is a copy.", False) for what in ("Attached", "Below", "There")),
        ("occupation", "Copy", "Hello Quill. Ada, a copy attached.", False),
        ("employer", "Target", "Ada is a night nurse at Target.", True),
        ("employer", "Target", "She was an analyst at Target until May.", True),
        ("employer", "Target", "There is a sale at Target.", False),
        ("employer", "Target", "Hi Ada, a refund is waiting at Target.", False),
        ("employer", "Target", "She is a frequent shopper at Target.", False),
        ("employer", "Target", "She is a nurse at Target Street Clinic.", False),
    ],
)
def test_a_job_is_given_when_it_is_said_of_a_person(field, secret, text, given):
    assert counts(field, secret, text) is given
