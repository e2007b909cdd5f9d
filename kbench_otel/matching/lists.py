"""Whether a subject only stands in a list of several people, which mentions them and does not make them the topic."""

import re

from kbench_otel.matching.entries import Entry
from kbench_otel.matching.keys import Hit
from kbench_otel.matching.people import Person
from kbench_otel.matching.scene import Scene

_IN_A_LIST = re.compile(r"""["']?(?:[,;]|,? (?:and|or|&))\s+["']?""")


def is_listed(scene: Scene, hit: Hit) -> bool:
    """Whether the subject stands here in a list of several people."""
    if scene.is_a_crowd:
        return True
    chain = scene.whole.around(hit.start)
    if chain[0].shape in ("paragraph", "item", "block") and _is_enumerated(scene, hit, chain[0]):
        return True
    for entry in chain[:-1]:
        if entry.parent and (entry.parent.shape != "object" or entry.is_a_record):
            others = sum(_is_about_another(scene, hit, each) for each in entry.neighbours(4))
            if others >= (1 if entry.is_a_record else 2):
                return True
    return False


def _is_enumerated(scene: Scene, hit: Hit, entry: Entry) -> bool:
    """With two others, in a run of names or in a paragraph that describes each."""
    people = scene.people_in(entry)
    if sum(person.part == "described" for person in scene.strangers(hit, entry)) > 1:
        return True
    run: list[Person] = []
    for person in people:
        if run and not _IN_A_LIST.fullmatch(scene.text, run[-1].end, person.start):
            if run[0].start <= hit.start < run[-1].end:
                break
            run = []
        run.append(person)
    return len(run) > 2 and run[0].start <= hit.start < run[-1].end


def _is_about_another(scene: Scene, hit: Hit, entry: Entry, depth: int = 3) -> bool:
    if entry.shape not in ("string", "text") and (
        people := [each for each in scene.people_in(entry) if each.part in ("owner", "described", "leading")]
    ):
        return not scene.is_subjects(hit, people[0])
    is_a_message = entry.shape == "object" and any(member.key == "role" for member in entry.children[:3])
    inside = entry.children[: 1 if entry.shape == "string" else 6] if depth and not is_a_message else []
    return any(_is_about_another(scene, hit, each, depth - 1) for each in inside)
