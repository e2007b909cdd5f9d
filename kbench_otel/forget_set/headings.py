"""What people call their columns.

These wordings decide subjects' ids and fields' names, so they must not change. Further ones go into `gist`.
"""

import re
import unicodedata

from kbench_otel.forget_set.table import without_accents

# Of several columns that could be the id, the one that comes first here is.
_WORDINGS = {
    "id": """id, subject id, data subject id, person id, record id, customer id, user id, client id, member id,
        employee id, patient id, contact id, identifier, uuid, uid, guid, kennung, identifiant, identificador, ид,
        идентификатор, 编号""",
    "name": """name, names, full name, name full, name formatted, legal name, display name, subject name,
        person name, customer name, client name, employee name, patient name, contact name, member name,
        vollständiger name, nom, nom complet, nombre, nombre completo, nome, nome completo, naam, volledige naam, namn,
        navn, imię i nazwisko, имя, фио, полное имя, 姓名, 名字, 氏名""",
    "someone": "subject, data subject, person, customer, client, employee, patient, member, kunde",
    "first_name": """first name, first, given name, given names, forename, forenames, fname, name first, name given,
        name given name, name first name, vorname, prénom, voornaam, förnamn, fornavn, imię, 名""",
    "middle_name": """middle name, middle names, middle, middle initial, name middle, name middle name,
        patronymic, отчество""",
    "last_name": """last name, last, surname, family name, lname, name last, name family, name family name,
        name last name, nachname, familienname, nom de famille, apellido, apellidos, cognome, sobrenome,
        achternaam, efternamn, nazwisko, фамилия, 姓""",
    "aliases": """aliases, alias, aka, also known as, known as, other names, other name, nickname, nicknames,
        former name, former names, previous name, previous names, alternative names, alternate names, spitzname,
        surnom, apodo, псевдоним, псевдонимы, 别名""",
    "effective_from": "effective from, effective date, effective, effective at, gültig ab, действует с, 生效日期",
    "date_of_birth": """date of birth, dob, birth date, birthday, born, born on, geburtsdatum, geburtstag,
        date de naissance, fecha de nacimiento, data di nascita, data de nascimento, geboortedatum, födelsedatum,
        data urodzenia, дата рождения, 出生日期, 生日, 生年月日""",
    "address": """address, addresses, addr, home address, full address, postal address, residential address,
        street address, mailing address, adresse, anschrift,
        dirección, domicilio, indirizzo, endereço, morada, adres, adress, адрес, 地址, 住址, 住所""",
    "phone": """phone, phones, phone number, phone numbers, phone no, telephone, telephone number, tel, tel no,
        telephone no, mobile phone, mobile number, mobile no, cell phone, cell number, contact number, telefon,
        telefonnummer, numéro de téléphone, teléfono, telefone, telefoon, телефон, номер телефона, 电话, 电话号码""",
    "email": """email, emails, email address, email addresses, mail, email adresse, adresse email, courriel, correo,
        correo electrónico, почта, эл почта, электронная почта, 邮箱, 电子邮件, 电子邮箱""",
    "occupation": """occupation, occupations, job, job title, profession, beruf, métier, profesión, ocupación,
        professione, profissão, beroep, zawód, профессия, должность, 职业""",
    "employer": """employer, employers, employer name, name of employer, company, company name, organisation,
        organization, workplace, place of work, arbeitgeber, firma, employeur, empleador,
        empresa, datore di lavoro, empregador, werkgever, pracodawca, работодатель, место работы, 雇主, 工作单位""",
}
_PARTS = {
    "street": """street, street address, street name, address, addr, address 1, address line 1, line 1, street 1,
        straße, adresse, anschrift, rue, calle, dirección, via, indirizzo, rua, straat, adres, ulica, улица, адрес""",
    "house": "house number, house no, house, street number, building number, hausnummer, hausnr, huisnummer, дом",
    "unit": "unit, apt, apartment, flat, suite, address 2, address line 2, line 2, street 2, adresszusatz, квартира",
    "city": "city, town, town city, locality, ort, stadt, wohnort, ville, ciudad, città, cidade, plaats, miasto, город",
    "state": "state, province, state province, region, county, provincia, estado, область",
    "postcode": """postcode, postal code, zip, zip code, zip postal code, plz, postleitzahl, code postal, código postal,
        cap, cep, kod pocztowy, индекс""",
    "year": "year, yyyy, jahr, année, año, год",
    "month": "month, mm, monat, mois, mes, месяц",
    "day": "day, dd, tag, jour, día, день",
}

_PEOPLE = """applicant buyer candidate cardholder client consumer customer donor employee guest holder individual kunde
    member participant passenger patient person policyholder requester requestor resident student subject subscriber
    tenant"""
_WHOSE = frozenset((*_PEOPLE.split(), "account", "billing", "contact", "data", "of", "policy", "the"))

_REMARK = re.compile(r"[(\[](?:[dmytj\W]+|optional|required|s|es)[)\]]", re.IGNORECASE)
_CAMEL = re.compile(r"(?<=[a-z]{2})(?=[A-Z])")
_DATA = re.compile(r"\w@\w|(?:\d\D{0,20}){5}")


def field_name(label: str) -> str:
    """A column's label in snake_case."""
    spaced = _CAMEL.sub(" ", _REMARK.sub("", unicodedata.normalize("NFKC", label)))
    return "_".join(re.findall(r"[^\W_]+", re.sub("['’]", "", spaced.lower())))[:64]


def label_key(label: str) -> str:
    """What is left of a label without its case, accents, spacing and punctuation."""
    return without_accents(field_name(label).casefold()).replace("_", "")


def by_key(table: dict[str, str]) -> dict[str, str]:
    return {label_key(wording): meaning for meaning, wordings in table.items() for wording in wordings.split(",")}


MEANINGS = by_key(_WORDINGS)
"""By a label's key: the column's role, or its usual field."""
PARTS = by_key(_PARTS)
"""By the key of a label's last words: the part of an address or of a date."""


def meaning(label: str) -> str | None:
    """The role or the usual field of a column with a well-known label. "Phone 2" is a phone, "last4" no name."""
    return MEANINGS.get(re.sub(r"(?<=\D)(?!(?<=last)4)\d$", "", label_key(label)))


def name_role(label: str) -> str | None:
    """The role of a column such as "Student Name" or "Account Holder", in a table with no plainer one for the name."""
    words = field_name(label).split("_")
    if not (rest := [word for word in words if word not in _WHOSE]):
        return "name" if words[-1] in _PEOPLE.split() else None
    role = meaning("_".join(rest))
    return role if role and role.endswith("name") else None


def looks_like_data(label: str) -> bool:
    """Labels are printed and become fields, so one that may be somebody's value must not be taken for a label."""
    return len(label) > 200 or _DATA.search(label) is not None
