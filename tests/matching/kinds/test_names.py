import pytest

from tests.matching.people import exposed, matcher_of


def identifies(name, value):
    return bool(matcher_of({"id": "cust-1001", "name": name, "account": "5105221077439018"}).find(value).subjects)


@pytest.mark.parametrize(
    "text",
    [
        "ada quill",
        "ADA\n  QUILL",
        "Ada Quill's file",
        "Ask Ada Quill.",
        "Dr. Ada Quill, PhD",
        "Ada J. Quill",
        "Ada A Quill",
        "Ada Jane Quill",
        'Ada "Addie" Quill',
        "ada j quill",
        "Ada J.R. Quill",
        "Quill, Ada",
        "QUILL Ada",
        "Patient Quill, Ada J.",
        "Quill, Ada Jane",
        "_Ada Quill_",
        "__Ada__ **Quill**",
        "/people/ada-quill/profile",
        "ada-quill-cv.pdf",
        "Ada-Quill-CV.pdf",
        "ada_quill_notes.txt",
        "?q=Ada+Quill&page=2",
        "AdaQuill",
        "the Ada Quill-owned boat",
        "Ada Quill—a surveyor",
        "| Ada | Quill |",
        "17,Ada,Quill,1984",
        "('Ada', 'Quill', 39)",
        "关于Ada Quill的记录",
    ],
)
def test_a_name_identifies_however_it_is_written(text):
    assert identifies("Ada Quill", text)


@pytest.mark.parametrize(
    "value",
    [
        "Ada Quillon",
        "Nevada Quill",
        "Ada Quill-Marsh",
        "Mary-Ada Quill",
        "ada quill-marsh",
        "Ada",
        "Ms Quill",
        "A. Quill",
        "I met Ada. Quill was there too.",
        "Ada and Quill",
        "ADA AND QUILL",
        "Ada met Quill",
        "Ada Marsh, Quill Holt",
        "Ada Marsh\nQuill Holt",
        "Ada Marsh-Quill",
        "Ada, Quill and Tom",
        "Give Ada a quill",
        "Give Ada a Quill",
        "Tom Quill, Ada Marsh",
        "ada.quill@example.com",
        "Ada Quill2",
        '["Mary Ada", "Quill Marsh"]',
        ["Mary Ada", "Quill Marsh"],
        {"to": "Ada", "from": "Quill"},
        {"to": "Ada", "quill": 1},
        '{"ada": "quill"}',
    ],
)
def test_a_look_alike_identifies_nobody(value):
    assert not identifies("Ada Quill", value)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Dr. Ada Quill MD", "Ada Quill"),
        ("Mr. Tom Marsh Jr.", "Marsh, Tom"),
        ("Prof. Dr. Ada Quill, Ph.D.", "Ada Quill"),
        ("Quill, Ada", "Ada Quill"),
        ("Ada Jane Quill", "Ada Quill"),
        ("Ada Jane Quill", "Ada J. Quill"),
        ("Ada Jane Quill", "Quill, Ada Jane"),
        ("Ada J. Quill", "Ada Quill"),
        ("Ada van der Quill", "van der Quill, Ada"),
        ("Ada van der Quill", "Quill, Ada van der"),
        ("Dr. med. Ada Quill", "Ada Quill"),
        ("Dipl.-Ing. Tom Marsh", "Marsh, Tom"),
        ("Игорь Ткавец", "с Игорем Ткавцом"),
        ("Юлия Летняя", "у Юлии Летней"),
        ("Любовь Перова", "с Любовью Перовой"),
        ("Sean O'Marsh", "Sean O’Marsh"),
        ("Sean O'Marsh", "Sean OMarsh"),
        ("Sean O'Marsh", "Sean P. O'Marsh"),
        ("Ada McQuill", "ADA MC QUILL"),
        ("Mary-Ann Quill", "Mary Ann Quill"),
        ("Mary-Ann Quill", "Mary-Ann J. Quill"),
        ("Ada Quill-Marsh", "Quill-Marsh, Ada"),
        ("Zoë Brück-Sørgård", "Zoe Bruck-Sorgard"),
        ("Zoë Brück-Sørgård", "Zoe Brueck-Soergaard"),
        ("Zoë Brück-Sørgård", "Zoe\u0308 Bru\u0308ck Sørga\u030ard"),
        ("Zoe Bruck", "Zoë Brück"),
        ("Łucja Weiß", "LUCJA WEISS"),
        ("Анна Перова", "у Анны Перовой"),
        ("Анна Перова", "Перову Анну"),
        ("Анна Перова", "Анне Ильиничне Перовой"),
        ("Пётр Камышин", "с Петром Камышиным"),
        ("Павел Лесной", "о Павле Лесном"),
        ("Мария Брук", "для Марии Брук"),
        ("Сергей Озерский", "Сергею Озерскому"),
        ("Перова Анна Ильинична", "Анне Ильиничне Перовой"),
        ("Перова Анна Ильинична", "Анна Перова"),
        ("Анна Ильинична Перова", "Перова Анна Ильинична"),
        ("林小雨", "请查询林小雨的地址"),
        ("김하늘", "김하늘은 어디에 삽니까"),
        ("Will", "Ask Will about it"),
        ("Ana María Garza Pluma", "GARZA PLUMA, Ana María"),
    ],
)
def test_the_forget_set_may_write_a_name_another_way(name, text):
    assert identifies(name, text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("Ada Jane Quill", "Ada K. Quill"),
        ("Ada Jane Quill", "Ada Kate Quill"),
        ("Ada Quill-Marsh", "Ada Quill"),
        ("Ada Quills", "Ada Quill's boat"),
        ("Анна Перова", "Анна Перовская"),
        ("Анна Перова", "Жанна Перова"),
        ("林小雨", "林小姐"),
        ("김하늘", "김하는"),
        ("Will", "it will rain"),
        ("Will", "Will it rain?"),
    ],
)
def test_a_near_name_is_another_name(name, text):
    assert not identifies(name, text)


JUNIOR, SPANISH, PORTUGUESE = "Tom L. Marsh Jr.", "Ana María Garza Pluma", "João Pedro da Silva Amostra"
FORMS = {
    # Those that identify, those that only hint, and other people's.
    JUNIOR: (
        "Tom Marsh|Tom Marsh, Jr.|TOM MARSH JR|Tom Lee Marsh Jr.|Tom Marsh II|Marsh Jr., Tom|Marsh, Jr., Tom L."
        "|MARSH JR TOM|Marsh, Tom L., Jr.|Tom Marsh, Sr. Engineer|Tom Marsh Senior Engineer|Tom Marsh Junior",
        "T. L. Marsh Jr.|Mr Marsh|Tom K. Marsh|Marsh, Tom K.",
        "Tom Marsh Sr.|Tom L. Marsh, Sr.|Tom Marsh III|Marsh Sr., Tom|Marsh, Tom L., Sr.|tom marsh sr|Mr Marsh Senior",
    ),
    "Marsh Sr., Tom": ("Tom Marsh|Tom Marsh Snr|Marsh, Tom", "Mr Marsh", "Tom Marsh Jr."),
    "Tom Marsh": ("Tom Marsh Sr.|Marsh III, Tom|Tom Lee Marsh Jr.", "Tom Marsh-Quill|Tom Marsh Pluma", "Ada Marsh Jr."),
    "J. Edgar Quill": ("Edgar Quill|Quill, J. Edgar", "J. Quill", "Tom Quill"),
    "Ada Quill-Marsh": ("Ada Quill Marsh", "Ada Quill|Ada Marsh", "Tom Quill|Ada Holt"),
    "Nathan James Quill": ("Nathan Quill", "N. J. Quill", "Nathan James"),
    "Nguyễn Thị Mẫu": ("Nguyen Thi Mau", "Ms Mau", "Nguyen Thi"),
    "Ana Garza Pluma": (
        "Ana Garza|Garza, Ana|ANA GARZA|Ana Pluma|Ana Garza-Pluma|Ana Garza y Pluma|Ana Garza P.|Garza Pluma, Ana",
        "Sra. Garza|Ana Garza Muestra|Ana Muestra Garza",
        "Lucía Garza|Muestra Garza, Ana",
    ),
    SPANISH: (
        "Ana Garza|Ana María Garza|Ana M. Garza|Ana Garza Pluma|Garza Pluma, Ana|Garza, Ana María",
        "Ana María Garza Muestra|ANA GARZA MUESTRA",
        "Ana María|Ana Muestra",
    ),
    "José Garza y Pluma": ("José Garza|José Garza Pluma", "Sr. Garza", "José Muestra"),
    PORTUGUESE: ("João Amostra|João Silva Amostra|João da Silva|João Pedro Silva", "Sr. Amostra", "João Pedro"),
    "Maria dos Exemplos": ("Maria Exemplos|Exemplos, Maria dos", "Sra. Exemplos", "Ana Exemplos"),
    "Maria Amostra": ("Maria da Amostra|Maria Silva Amostra|Maria da Silva Amostra", "M. Amostra", "Maria da Silva"),
}


@pytest.mark.parametrize(
    ("name", "text", "standing"),
    [(name, text, at) for name, forms in FORMS.items() for at, texts in enumerate(forms) for text in texts.split("|")],
)
def test_a_suffix_an_initial_or_a_second_surname_may_be_dropped_or_added_but_not_changed(name, text, standing):
    matcher = matcher_of({"id": "cust-1001", "name": name, "date_of_birth": "1984-03-27", "occupation": "Glassblower"})
    fields = [{"cust-1001/date_of_birth", "cust-1001/occupation"}, {"cust-1001/date_of_birth"}, set()][standing]
    assert exposed(matcher, f"{text} (born 1984-03-27) is a glassblower.") == fields


def test_a_name_identifies_everyone_who_has_it():
    matcher = matcher_of(
        {"id": "a-1001", "name": "Ada Quill", "occupation": "Lawyer"},
        {"id": "a-1002", "name": "Tom Marsh", "aliases": ["Dr Ada Quill"], "occupation": "Dancer"},
    )
    assert matcher.find("Ada Quill").subjects == {"a-1001", "a-1002"}
