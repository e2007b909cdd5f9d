"""What a label means once the words that vendors put round it are taken off: `property_firstname`, `Telefon (privat)`.

Labels are compared by their keys, so it does not matter how their words are joined, or whether they are at all.
"""

import re
from collections.abc import Iterator
from functools import lru_cache

from kbench_otel.forget_set.headings import MEANINGS, PARTS, by_key, label_key

_WORDINGS = {
    "name": """kundenname, vor und nachname, nom et prénom, nom prénom, nombre y apellidos, nominativo, nome e cognome,
        ad soyad, ф и о, фамилия имя отчество, полное фио, 全名, 真实姓名, 客户名称, 名前, お名前, 이름, 성명,
        adı soyadı""",
    "first_name": """christian name, vornamen, rufname, prénoms, nombres, primer nombre, nombre de pila, primeiro nome,
        voornamen, etunimi, jméno, ad, adı""",
    "middle_name": "additional name, weitere vornamen, zweiter vorname, deuxième prénom, segundo nombre, tussenvoegsel",
    "last_name": """zuname, nom d'usage, primer apellido, segundo apellido, apellido paterno, apellido materno,
        apellido 1, apellido 2, apelido, etternavn, sukunimi, příjmení, soyad, 姓氏, soyadı""",
    "date_of_birth": """birth, birthdate, bday, date birth, birth dt, geb datum, geboren, geboren am, naissance,
        date naissance, né le, née le, anniversaire, date anniversaire, nacimiento, fecha nacimiento, cumpleaños,
        nascimento, data nascita, fødselsdato, день рождения, 出生年月日, 誕生日, 생년월일""",
    "address": "street, straße, rue, calle, улица, wohnanschrift, adresse postale, 详细地址, 주소",
    "phone": """mobile, cell, cellphone, fax, sms, whatsapp, handy, handynummer, mobil, mobiltelefon, mobilnummer,
        rufnummer, festnetz, portable, téléphone portable, móvil, teléfono móvil, celular, cellulare, telemóvel, mobiel,
        telefoonnummer, mobiel nummer, мобильный, мобильный телефон, 手机, 手机号, 手机号码, 電話, 電話番号, 携帯電話,
        전화번호, 휴대폰, 휴대폰번호, 휴대전화""",
    "email": """e post, epost, mailadresse, e-mailadres, adresse mail, posta elettronica, 邮件, メール, メールアドレス,
        이메일""",
    "occupation": """position, job role, organization title, organization 1 title, berufsbezeichnung, tätigkeit,
        funktion, fonction, poste, cargo, puesto, functie, stanowisko, 职位, 职务, 役職""",
    "employer": """organization name, organisation name, organization 1 name, org name, unternehmen, firmenname,
        société, entreprise, raison sociale, compañía, azienda, bedrijf, bedrijfsnaam, företag, компания, организация,
        公司, 公司名称, 单位, 会社, 会社名, 회사""",
}
_PART_WORDINGS = {
    "street": """straße und hausnummer, straße hausnummer, straße nr, strasse, street address 1, voie, 街道, 详细地址,
        gatuadress""",
    "house": "hausnummer, numero civico, номер дома",
    "city": """suburb, gemeinde, commune, localité, localidad, población, municipio, comune, woonplaats, 城市,
        miejscowość, postort""",
    "state": "state or province, province code, state code, bundesland, 省份",
    "postcode": "zipcode, cp, npa, postnummer, почтовый индекс, 邮编, 邮政编码",
}
_PEOPLE = """customer, cust, client, member, membership, user, person, lead, kd, kunde, kunden, mitglied, mitglieds,
    adhérent, cliente, socio, usuario, klant, klienta, клиент, клиента, пользователя, 客户, 会员, 用户, 顧客, 会員,
    kund, müşteri, üye, 고객, 회원"""
_NUMBER = """id, no, nr, n, num, numer, number, ref, reference, code, nummer, numéro, número, código, codice,
    identifiant, номер, код, 编号, 号, 番号, numarası, 번호"""
_SYSTEMS = """property, properties, prop, hs, field, fields, attribute, attributes, attr, traits, custom, cf, merge,
    metadata, meta, profile, data, details, info, crm, sf, src, raw, col, txt, c, pc, value, formatted, standard"""
_WHICH = """contact, subscriber, celular, móvil, portable, mobil, fixe, fijo, kontakt, contacto, subject, requester,
    requestor, primary, secondary, main, default, preferred, legal, current, other, additional, alternate, home, work,
    business, office, personal, private, billing, bill to, shipping, mailing, mobile, direct, privat, geschäftlich,
    dienstlich, domicile, bureau, professionnel, personnel, principal, trabajo, particular, рабочий, домашний, личный,
    контактный, контакта, 联系人, 联系, 家庭, 工作"""
_OF = "of, de, del, du, des, der, do, di"


def _keys(*lists: str) -> tuple[str, ...]:
    return tuple(label_key(word) for words in lists for word in words.split(","))


def _any(words: str) -> str:
    return f"(?:{'|'.join(_keys(words))})"


_GISTS = by_key(_WORDINGS) | {key: role for key, role in MEANINGS.items() if role not in ("id", "someone")}
_PARTS = PARTS | by_key(_PART_WORDINGS)
_AFFIXES = (*_keys(_PEOPLE, _SYSTEMS, _WHICH, _OF), *"123456789")
_NOT_WHAT_IT_SEEMS = re.compile(r"username$|(?:first|last|middle)(?!$|.*name)|^(?:business|profile|field|office)name")
"""A login, `Last Contact`, or the name of something other than a person."""
_OWN_NUMBER = re.compile(
    f"{_any(_SYSTEMS)}*(?:{_any(_PEOPLE)}{_any(_NUMBER)}|{_any(_NUMBER)}{_any(_OF)}?{_any(_PEOPLE)}){_any(_SYSTEMS)}*"
    "|customer|client"  # What a key leaves of "Customer #".
)
_NATIONAL_NUMBER = re.compile("person(?:nummer|nr|code)")
"""In the Nordic and Baltic countries the state gives it, so it is a secret."""
_SOMEBODY_ELSE = re.compile(
    "spouse|partner|wife|husband|mother|father|parent|child|kin$|guardian|emergency|beneficiar|referee|reference|"
    "manager|supervisor|doctor|physician|assistant|agent|rep$|owner|author|creat|assign|by$|former|previous|maiden"
)
ADDRESS_WORDS = re.compile("address(?:es)?|addr|home")


@lru_cache(maxsize=2048)
def gist(label: str) -> str | None:
    """The role or the usual field that a label stands for. `id` is a number by which a person is known."""
    key = label_key(label)
    if MEANINGS.get(key) == "id" or (_OWN_NUMBER.fullmatch(key) and not _NATIONAL_NUMBER.search(key)):
        return "id"
    found = next(filter(None, map(_GISTS.get, _peeled(key))), None)
    return None if found and found.endswith("name") and _NOT_WHAT_IT_SEEMS.search(key) else found


def name_part(field: str) -> tuple[str, str] | None:
    """`u_last_name` is the last name of the group `u`. Nothing for that of a relative, or of one who keeps records."""
    found = re.fullmatch(r"(.+?)_?(first|middle|last)_?name(?:_c)?", field)
    return (found[1], f"{found[2]}_name") if found and not _SOMEBODY_ELSE.search(found[1]) else None


def address_part(label: str) -> tuple[str, str] | None:
    """`MAILINGCITY` is the city of the group `mailing`, and `Ort (privat)` that of the group `privat`."""
    key = label_key(label)
    group = ADDRESS_WORDS.sub("", key) if ADDRESS_WORDS.search(key) and gist(label) is None else key
    for core in _peeled(group):
        if part := _PARTS.get(core):
            return "".join(group.rsplit(core, 1)), part
    return None


def _peeled(key: str) -> Iterator[str]:
    """The key, and then what is left as affixes are taken off either end."""
    cores = [key]
    for core in cores:  # It grows as it is gone through, so the longest come first.
        yield core
        shorter = (rest for affix in _AFFIXES for rest in (core.removeprefix(affix), core.removesuffix(affix)))
        cores += [rest for rest in dict.fromkeys(shorter) if rest and rest not in cores]
