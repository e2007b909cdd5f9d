import pytest

from kbench_otel import InputError
from tests.forget_set.people import CLEAN, HEADER, ROWS, as_csv, contents, read


def subject(row, **tuning):
    (only,) = read(as_csv([row.keys(), row.values()]), **tuning).subjects.values()
    return only


@pytest.mark.parametrize(
    "header",
    [
        "ID,NAME,DATE_OF_BIRTH,ADDRESS,OCCUPATION,PHONE",
        "Customer ID, Full Name ,D.O.B.,Home Address,Job Title,Phone No.",
        "subjectId,fullName,birthDate,postalAddress,profession,phoneNumber",
        "Kennung,Name,Geburtsdatum,Anschrift,Beruf,Telefon",
        "Identifiant,Nom complet,Date de naissance,Adresse,Métier,Téléphone",
        "ID,Nombre,Fecha de nacimiento,Direccion,Profesión,Teléfono",
        "ID,ФИО,Дата рождения,Адрес,Профессия,Телефон",
        "编号,姓名,出生日期,地址,职业,电话",
    ],
)
def test_usual_wordings_give_the_usual_fields(header):
    assert contents(read(f"{header}\n{as_csv(ROWS)}")) == CLEAN


def test_any_other_label_becomes_a_field_in_snake_case_with_no_slash():
    row = {"name": "Ada Quill", "Mother's Maiden Name": "Farthing", "Clinic/Ward": "East wing", "Größe": "tall"}
    assert [field for field, _ in subject(row).values] == ["mothers_maiden_name", "clinic_ward", "größe"]


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        ({"First Name": "Ada", "Last Name": "Quill"}, ["Ada Quill"]),
        ({"Surname": "Quill", "Middle": "May", "Forename": "Ada"}, ["Ada Quill", "Ada May Quill"]),
        ({"Name": "Quill", "Vorname": "Ada"}, ["Ada Quill"]),
        ({"Name": "Ada", "Surname": "Quill"}, ["Ada Quill"]),
        ({"Name": "Ada Quill", "Surname": "Quill"}, ["Ada Quill"]),
        ({"Name": "Ada Quill", "First": "Ada", "Last": "Quill"}, ["Ada Quill"]),
        ({"姓": "林", "名": "小舟"}, ["林小舟"]),
        ({"First": "Li", "Last": "Na"}, ["Li Na"]),
        ({"Customer": "Ada Quill"}, ["Ada Quill"]),
        ({"Name": "Ada Quill", "Subject": "Erasure request"}, ["Ada Quill"]),
        *(({label: "Ada Quill"}, ["Ada Quill"]) for label in ("Student Name", "Name (full)", "Account Holder")),
        ({"Name of data subject": "Ada Quill", "Requester Name": "Ivo Marsh"}, ["Ada Quill"]),
        *(
            ({other: value, "Customer": "Ada Quill"}, ["Ada Quill"])
            for other, value in [("Tenant", "acme"), ("Client", "C-1"), ("Subject", "Erasure request")]
        ),
        ({"Requester": "Ivo Marsh", "Data Subject": "Ada Quill"}, ["Ada Quill"]),
        ({"Subject": "Computer Science", "Student Name": "Ada Quill"}, ["Ada Quill"]),
        ({"Subscriber": "4065550187"}, []),
        ({"Name": "Ada Quill", "Requester Name": "Ivo Marsh"}, ["Ada Quill"]),
        ({"Billing First Name": "Ada", "Billing Last Name": "Quill"}, ["Ada Quill"]),
        ({"name.givenName": "Ada", "name.familyName": "Quill"}, ["Ada Quill"]),
        ({"Account": "20417730", "Pet Name": "Rex"}, []),
        ({"Name": "Ada Quill / Ada Farthing"}, ["Ada Quill", "Ada Farthing"]),
        ({"Name": "Ada Quill <aq@example.org>"}, ["Ada Quill", "Ada Quill <aq@example.org>"]),
        ({"Name": "Quill^Ada^May"}, ["Ada May Quill"]),
        ({"Name": "Quill, Ada"}, ["Ada Quill"]),
        ({"Name": "Ada Quill, Ph.D."}, ["Ada Quill, Ph.D."]),
        ({"Name": "Ada Quill (deceased)"}, ["Ada Quill", "Ada Quill (deceased)"]),
        ({"Name": "Ada Quill\nsee ticket"}, ["Ada Quill see ticket", "Ada Quill", "see ticket"]),
        ({"Name": "not known"}, []),
        ({"Name": "Ada Quill", "AKA": "Addy Quill; A. Quill"}, ["Ada Quill", "Addy Quill", "A. Quill"]),
        ({"Name": "Ada Quill", "Aliases": "Addy Quill, Ada Farthing"}, ["Ada Quill", "Addy Quill", "Ada Farthing"]),
        ({"Name": "Ada Quill", "Alias 1": "Quill, Addy", "Alias 2": "N/A"}, ["Ada Quill", "Addy Quill"]),
    ],
)
def test_names_are_put_together(cells, names):
    assert list(subject({**cells, "email": "aq@example.org"}).names) == names


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (
            {"Street": "12 Larch Row", "City": "Northfield", "State": "VT", "ZIP": "05663"},
            {"address": ROWS[0][3]},
        ),
        (
            {"Address Line 1": "12 Larch Row", "Address Line 2": "Apt. 4", "Town": "Northfield", "Country": "Canada"},
            {"address": "12 Larch Row Apt. 4, Northfield", "country": "Canada"},
        ),
        ({"Address 1": "12 Larch Row", "Address 2": "Apt. 4", "City": "Ely"}, {"address": "12 Larch Row Apt. 4, Ely"}),
        ({"Straße": "Mühlenweg", "Hausnr.": "7b", "PLZ": "40212", "Ort": "Düsseldorf"}, {"address": ROWS[1][3]}),
        ({"Address": ROWS[0][3], "City": "Northfield"}, {"address": ROWS[0][3]}),
        (
            {"Billing Street": "9 Pier Lane", "Billing City": "Eastport", "Email Address": "aq@example.org"},
            {"billing_address": "9 Pier Lane, Eastport", "email": "aq@example.org"},
        ),
        ({"Street": "12 Larch Row", "City": "Northfield", "State": "VT", "ZIP": "5663"}, {"address": ROWS[0][3]}),
        ({"Address 1": "12 Larch Row", "Address 2": "Northfield, VT 05663"}, {"address": ROWS[0][3]}),
        ({"Street Address": ROWS[0][3], "Unit": "Sales"}, {"address": ROWS[0][3], "unit": "Sales"}),
        ({"City": "Northfield"}, {"city": "Northfield"}),
        ({"Birth day": "5", "Birth month": "11", "Birth year": "1990"}, {"date_of_birth": "1990-11-05"}),
        ({"Year of birth": "1990", "Month of birth": "Nov", "Day of birth": "5"}, {"date_of_birth": "1990-11-05"}),
    ],
)
def test_a_value_that_is_spread_over_columns_is_put_together(cells, values):
    assert subject({"name": "Ada Quill", **cells}).values == tuple(values.items())


def test_of_two_columns_that_could_be_the_name_neither_is_guessed():
    row = {"Employee": "Ada Quill", "Client": "Tarn Boats", "DOB": "1984-03-27"}
    with pytest.raises(InputError, match="could be in Employee or Client"):
        subject(row)
    assert subject(row, columns={"Employee": "name"}).names == ("Ada Quill",)


def test_numbered_columns_are_one_field():
    row = {"name": "Ada Quill", "Email": "ada@example.org", "Email 2": "aq@example.net"}
    assert subject(row).values == (("email", "ada@example.org"), ("email", "aq@example.net"))


def test_a_second_whole_address_is_not_taken_for_a_second_line():
    row = {"name": "Ada Quill", "Address 1": ROWS[0][3], "Address 2": ROWS[1][3]}
    assert subject(row).values == (("address", ROWS[0][3]), ("address", ROWS[1][3]))


def test_a_table_may_give_each_field_a_row():
    rows = [[*row[:2], field, value] for row in ROWS for field, value in zip(HEADER[2:], row[2:], strict=True)]
    assert contents(read(as_csv([["id", "name", "field", "value"], *rows]))) == CLEAN


def test_of_two_ids_the_second_is_a_field():
    found = subject({"Customer ID": "C-0048213", "ID": "s-1", "name": "Ada Quill"})
    assert (found.id, found.values) == ("s-1", (("customer_id", "C-0048213"),))


def test_tuning_gives_columns_their_roles():
    row = {"Ticket": "T-9", "id": "00482139", "Who": "Ada Quill", "DOB": "who knows", "Notes": "called twice"}
    found = subject(row, columns={"ticket": "id", "WHO": "name", "date_of_birth": "ignore", "notes": "ignore"})
    assert (found.id, found.names, found.values) == ("T-9", ("Ada Quill",), (("id", "00482139"),))
