"""What a label says of the keeping of records, in English, German, French, Spanish, Russian, Chinese and some others.

As a rule every word of the label must be listed here. That keeps `marital_status`, `treatment_plan` and `hire_date`
out of it without naming them.
"""

import re
from functools import lru_cache
from itertools import pairwise

from kbench_otel.forget_set.headings import by_key, label_key

_WORDS = {
    "staff": """assignee, assigned, modifier, approver, handler, sales rep, salesperson, account manager,
        account executive, success manager, relationship manager, csm, sdr, dpo, owning, owning business unit, queue,
        create uid, write uid, ersteller, bearbeiter, sachbearbeiter, betreuer, verantwortlich, verantwortlicher,
        zuständig, zuständiger, zugewiesen, vertreter, créateur, responsable, assigné, attribué, commercial,
        gestionnaire, creador, asignado, comercial, vendedor, gestor, creato da, modificato da, responsabile,
        responsável, assignment group, sales owner, record owner, lead owner, contact owner, assegnato, atribuído,
        toegewezen, przypisany, assegnato a, asignado a, assigné à, attribué à, atribuído a, sales team, support team,
        case handler, case owner, создал, изменил, ответственный, менеджер, исполнитель, 创建人, 创建者, 修改人, 更新人,
        负责人, 经办人, 处理人, 操作人, 客户经理, 担当者, 作成者, 更新者, opiekun klienta, opiekun handlowy,
        handlowiec, ansvarig, kundansvarig, handläggare, säljare, skapad av, ändrad av, temsilci, temsilcisi,
        sorumlu, oluşturan, 담당자, 작성자, 등록자""",
    "by": "by, von, durch, par, por, door, кем",
    "owner": """owner, besitzer, eigentümer, inhaber, propriétaire, propietario, proprietario, eigenaar, creator,
        author, editor, reviewer, agent, operator, admin, rep, representative, agente, recruiter, coordinator, владелец,
        автор, 所有者, 所有人, dono, właściciel, ägare""",
    "time": """created, create, creation, updated, update, modified, modification, modstamp, changed, change, edited,
        added, entered, inserted, imported, import, exported, export, extracted, loaded, ingested, emitted, synced,
        sync, timestamp, write, sent, send, mailed, mailing, emailed, mailshot, delivered, opened, open, clicked, click,
        contacted, last contact, activity, seen, heard, viewed, referenced, visited, login, logon, log in, sign in,
        signed in, logged in, session, signup, sign up, signed up, registered, registration, customer since,
        member since, activated, activation, confirm, confirmed, confirmation, converted, conversion, received,
        submitted, submission, deadline, completed, completion, closed, close, resolved, solved, processed, handled,
        approved, acknowledged, responded, response, replied, reply, notified, reminder, follow up, password changed,
        password reset, password update, engagement, engaged, enriched, touch, used, erstellt, erstellung, angelegt,
        anlage, geändert, änderung, aktualisiert, eingang, eingegangen, versand, versendet, gesendet, frist, erledigt,
        bearbeitet, anmeldung, anmelde, registriert, aktivität, erfasst, letzter kontakt, kunde seit, créé, création,
        modifié, mise à jour, mis à jour, ajout, envoi, envoyé, réception, reçu, inscription, connexion, activité,
        échéance, creado, creación, modificado, modificación, actualizado, actualización, fecha de alta, fecha alta,
        registro, envío, enviado, recepción, acceso, actividad, creato, creazione, modifica, invio, criado, criação,
        cadastro, atualizado, aangemaakt, gewijzigd, next billing, communication, interaction, aanmaak, emailing,
        mailings, letter sent, utworzenia, modyfikacji, uuid ts, mod date, due by, создан, создано, создания, изменен,
        изменено, изменения, обновлен, обновления, регистрации, отправки, вход, входа, активность, активности,
        коммуникации, 创建, 修改, 更新, 注册, 发送, 同步, 导入, 导出, 登录, 跟进, 提交, 处理, 作成, 登録,
        resource version, atualização, conversão, acesso, rejestracji, aktualizacji, logowanie, logowania, skapad,
        ändrad, uppdaterad, registrerad, mottagen, inloggning, oluşturma, oluşturulma, güncelleme, güncellenme,
        kayıt, son giriş, 가입일, 등록일, 수정일, 생성일, 접속일""",
    "due": "due, fällig, fälligkeit, limite, límite, срок, 截止",
    "request": """request, requested, dsar, dsr, erasure, deletion, erased, forgotten, regulation, legal basis,
        lawful basis, jurisdiction, workflow, sla, anfrage, antrag, löschantrag, löschung, lösch, rechtsgrundlage,
        demande, suppression, effacement, solicitud, supresión, richiesta, solicitação, verzoek, right exercised,
        запрос, запроса, заявка, заявки, обращения, удаления, 申请, 请求, 删除, zgłoszenia, wniosku, begäran,
        radering, talep, 요청, 탈퇴""",
    "consent": """consent, consented, opt in, opt out, opted, out of, opt, accepts, accepted, subscribed,
        unsubscribed, unsubscribe, unsub, do not, dnc, dnd, gdpr, ccpa, permission, permissions, marketable, suppressed,
        newsletter, marketing, terms, tos, bounce, bounced, einwilligung, zustimmung, werbung, werbe, dsgvo, abgemeldet,
        consentement, rgpd, désabonné, consentimiento, acepta, boletín, publicidad, consenso, consentimento,
        toestemming, nieuwsbrief, subscribe, processing basis, emailable, contactable, do not contact, согласие,
        подписка, 同意, 订阅, zgoda, marketingowa, samtycke, nyhetsbrev, kvkk, 수신, 동의""",
    "campaign": """campaign, utm, source, origin of lead, lead origin, medium, channel, referrer, referring, list,
        lists, segment, segments, audience, cohort, journey, template, form, landing page, promo, coupon, tag, tags,
        labels, group membership, kampagne, quelle, kanal, verteiler, campagne, canal, étiquettes, campaña, fuente,
        etiquetas, segmento, campagna, fonte, campanha, bron, acquisition program, categories, bucket, attribution,
        customer group, kundengruppe, liste, diffusion, lista, automation, random bucket, kampania, кампания, источник,
        рассылка, рассылки, рассылку, теги, сегмент, 营销活动, 来源, 渠道, 标签, キャンペーン, origem do lead,
        origem da última conversão, origem da primeira conversão, źródło, grupa klientów, tagi, kampanj, källa,
        kundgrupp, kampanya, kaynak, 가입경로, 유입경로, 캠페인""",
    "plan": """plan, tier, subscription, price id, price book, price list, price level, pricing, edition, billing cycle,
        billing period, current period, interval, tarif, paket, abo, abonnement, forfait, formule, offre, tarifa,
        suscripción, abbonamento, plano, trial start, trial end, free trial, тариф, тарифный, план, 套餐, 会员等级,
        プラン, net term, cennik, prislista, betalningsvillkor, üyelik tipi, 회원등급, 요금제""",
    "status": """status, stage, lifecycle, pipeline, priority, type, label, account state, user state, customer state,
        active, inactive, enabled, blocked, locked, suspended, archived, deleted, merged, verified, verification,
        tax exempt, live mode, spam, lead score, hubspot score, engagement score, user role, phase, typ, aktiv,
        gesperrt, priorität, statut, étape, actif, estado del cliente, estado de la cuenta, estatus, etapa, tipo,
        activo, stato, member rating, lead rating, conversation rating, person score, account disabled, user disabled,
        invalid, valid, mfa, two factor, provider type, ticket restriction, статус, стадия, этап, тип, 状态, 阶段, 类型,
        ステータス, validation, taxability, estágio, hesap durumu, üyelik durumu, 회원상태""",
    "state": "state, état, estado, zustand, role, rolle, rol, outcome, situação, resolution, состояние, durum",
    "default": """default, locale, currency, time zone, tz, gmtoff, dstoff, utc offset, theme, format, sensitivity,
        private, connection, identity provider, währung, zeitzone, devise, fuseau horaire, moneda, zona horaria, valuta,
        standard, layout, default group, auto collection, library, par défaut, predeterminado, zoneinfo, subsidiary,
        валюта, часовой пояс, по умолчанию, 币种, 时区, 默认, waluta, moeda, para birimi""",
    "language": "language, lang, sprache, langue, idioma, lingua, язык, 语言",
    "count": """count, number of, total orders, sessions, logins, opens, clicks, visits, page views, anzahl,
        transaction count, order count, payment count, mod count""",
    "system": """portal, hub, workspace, app, instance, batch, brand, mandant, org id, site id, store id, shop id,
        tenant id, object, business entity, gateway""",
    "theirs": """source id, tag id, user agent, name change, changed name, name changed, address change, last name,
        first name, state id, default date, default status, is default, in default, account type, member type,
        disabled person, person disabled, disabled status, plan member, plan subscriber, plan account, default source,
        default address, default company, default phone, default email, subscription id, subscription key,
        account label, policy type""",
    "": """id, ids, uuid, guid, key, code, name, title, alias, full, display, value, flag, date, time, datetime, day,
        utc, at, on, to, is, has, for, from, the, and, out, via, since, until, first, last, latest, recent, most, next,
        current, previous, original, initial, start, started, end, ends, ended, renewal, renews, cancel, canceled,
        cancelled, expires, expiry, period, level, reason, method, category, detail, details, description, version,
        total, record, row, entry, contact, lead, customer, client, user, person, member, subscriber, profile,
        account, subject, data, deal, opportunity, ticket, task, company, organization, sales, support, service,
        billing, email, mail, sms, text, phone, call, fax, postal, bulk, push, address, website, web, event, relation,
        message, privacy, policy, cookie, tracking, preference, preferences, preferred, double, hard, soft, content,
        term, system, external, internal, primary, master, behalf, overridden, traffic, acquisition, property,
        properties, hubspot, salesforce, stripe, shopify, klaviyo, mailchimp, crm, sys, metadata, attributes, fields,
        custom, notes last, yomi, datum, zeit, der, des, zuletzt, letzte, letzter, letztes, kunde, kunden, kontakt,
        konto, datensatz, art, dernier, dernière, heure, compte, nom, fiche, fecha, del, último, última, hora, cliente,
        contacto, cuenta, nombre, ultimo, laatst, team, mode, marked, link, browser, auth, credentials, context,
        zahlungsart, global, phone number, дата, время, на, последний, последнего, последней, последняя, клиента,
        контакта, лида, записи, 时间, 日期, 最后, 最近, 客户, 会员, 账户, 用户, 线索, 是否, 营销, 邮件, 短信, 日時,
        日, primeira, no funil, konta, klienta, ostatnie, ostatniej, senast, senaste, müşteri, tarihi, onayı, 최종,
        최근, 여부, 일""",
}
"""By topic. Those of `theirs` show that a column is personal after all, and the last show nothing."""
_SURE = """created, modified, updated, synced, imported, exported, ingested, login, clicked, emailed, mailed, mailing,
    signup, erasure, dsar, assignee, campaign, utm, consent, subscribe, subscribed, unsubscribed, opt in, opt out,
    newsletter, time zone, locale, lifecycle, erstellt, geändert, kampagne, campagne, campaña, создания, изменения"""
"""These show their topic whichever words come before them."""
_LITTLE = "a am an as da de di do dt du el em en hs il im in la le of op sf à"
"""These must stand apart, or `implants` would be spelt with `plan`."""

_TOPICS = by_key(_WORDS)
_SURE_KEYS = frozenset(map(label_key, _SURE.split(",")))
_JOINTS = re.compile(r"\d+|s|p?c$")
"""May follow a word: a number, a plural's or a German compound's `s`, and Salesforce's ending of a custom field."""
_MACHINERY = re.compile(r"(?:^|_)(?:fivetran|airbyte|sdc|dbt|dlt|etl|hevo|ab_cdc|utm|hs_analytics|etag)(?:_|$)")


def topics_of(field: str) -> frozenset[str]:
    """Empty if the field's name says anything else. `event` is for one that has a word of `time` among others."""
    if _MACHINERY.search(field):
        return frozenset({"machinery"})
    words = field.split("_")
    endings = (_listed(words[start:]) for start in range(len(words)))
    listed = next(endings) or next((ending for ending in endings if not _SURE_KEYS.isdisjoint(ending)), ())
    topics = frozenset(map(_TOPICS.__getitem__, listed))
    if "theirs" in topics:
        return frozenset()
    if "by" in topics and not topics.isdisjoint({"time", "request", "status"}):
        return frozenset({"staff"})
    pieces = map(label_key, (*words, *map("".join, pairwise(words))))
    return topics | {"event"} if "time" in map(_TOPICS.get, pieces) else topics


def _listed(words: list[str]) -> tuple[str, ...]:
    rest = [word for word in words if word not in _LITTLE.split()]
    return _spelt(label_key("".join(words))) or _spelt(label_key("".join(rest))) or ()


@lru_cache(maxsize=4096)
def _spelt(key: str) -> tuple[str, ...] | None:
    """The fewest listed words that spell the key, as in `lastmodifieddate` or `创建时间`. None if none do."""
    if not key:
        return ()
    ways = []
    for end in range(len(key), 0, -1):
        if (word := key[:end]) in _TOPICS:
            joint = _JOINTS.match(key, end)
            rests = (_spelt(key[start:]) for start in (end, *([joint.end()] if joint else [])))
            ways += [(word, *rest) for rest in rests if rest is not None]
    return min(ways, key=len, default=None)
