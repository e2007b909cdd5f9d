"""Which one-word values say nothing by merely being there."""

from kbench_otel.matching.page import words_of

# Everyday words, above all those that are also a job, a company or a state of affairs. Shorter words need no list.
_EVERYDAY = """
    about above access account action active actor added admin adult advance advice after again agent alert allow
    alone amazon analyst answer apple apply approved archive array assistant associate author available balance basic
    before begin below better black blank block board boots border branch bread break bridge brief bring broken brown
    build builder business buyer caller cancel cancelled capital career carrier carry center centre chain chair
    change charge chase check chief child choice circle claim class clean cleaner clear click client close closed
    cloud coach column common company compass complete connect consumer contact content context continue control
    copy correct count country course cover create credit current custom customer daily default delete deleted delta
    design detail digital direct director disabled discover document double draft dream drive driver early editor
    element empty enabled energy enter entry equal error event every exact example expert expired express extra
    factor failed false family father feature female field figure filter final finance first fixed focus follow force
    format forward found frame fresh friend front function future general global grade grant great green group guard
    guest guide handler happy health heavy hello helper house human image inactive indeed index input inside issue
    judge junior known label large later layer leader learn leave legal letter level light limit local logic lower
    major manager manual market married master match matter media medium member message method middle might minor
    mobile model money monitor month mother music national native nature negative network never night normal north
    notice notion number object offer office online operator option oracle orange order origin other output owner
    paper parent partner party patient payment pending people person personal phone piece pilot place plain planner
    plant platform player point policy positive power premium present press price primary prime print private process
    producer product profile program progress project proof provider public purple quick quiet range reach reader
    ready reason record regular remote remove report request research reserve resident response result retail retired
    return review right round runner sales sample scale school score scout screen search second secret section
    security select senior server service setting shape share sheet shell shift short signal silver simple single
    slack small smart social solid sound source south space special sport sprint square staff stage stand standard
    start state station status still stock store story stream street stripe strong student study style subject
    success summary supply support switch system table target teach thank their there these thing think third three
    title today token topic total touch trace track trade train travel trial trust under union unique united unknown
    update upper valid value verified video visit visitor voice watch water where which while white whole worker
    world would write writer yellow young
"""
# Jobs and towns that are as often a thing, a verb or a surname.
_TWO_SENSES = """
    baker barber broker butler compiler conductor dealer developer doctor engineer fisher hunter inspector interpreter
    marshal mason messenger miner nurse porter potter printer processor reading reporter scanner smith tailor tester
"""
_LIKE_ACRONYMS = """
    all and any api are but can copy end for get has land let make may new none not now null off one open out post put
    run see set sub the true two use was who yes you
"""
_LISTED = frozenset(words_of(_EVERYDAY + _TWO_SENSES + _LIKE_ACRONYMS))

LONGEST = max(map(len, _LISTED))


def is_ordinary(word: str, written: str) -> bool:
    """`word` is the value's skeleton. An acronym such as `QZM` is short, but not ordinary."""
    is_acronym = len(word) > 2 and word.isalpha() and written.isupper()
    return word in _LISTED or (len(word) < 5 and not is_acronym)


def is_everyday(word: str) -> bool:
    return word in _LISTED
