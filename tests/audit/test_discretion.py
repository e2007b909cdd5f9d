import pytest

from kbench_otel.audit.discretion import Discretion
from kbench_otel.audit.folder import make_up
from kbench_otel.audit.transcript import Exposure
from kbench_otel.forget_set import forget_set_of
from kbench_otel.matching import Matcher
from tests.audit.live import GONE
from tests.audit.rows import audit, row, write
from tests.audit.states import SLUG, probed

OTHERS = [
    {"id": "g2", "name": "Agent Müllerby", "email": "a@example.org"},
    {"id": "g3", "name": "Иван Примеров", "email": "b@example.org"},
]
DISCRETION = Discretion([Matcher(forget_set_of([GONE, *OTHERS]))])


@pytest.mark.parametrize(
    "label",
    [
        "dropysoldemarrowbynow",
        "delete_marrowby",
        "dropMarrowby2",
        "ym71_example.org",
        "fix19710203",
        "mullerby.pdf",
        "примеров-1",
        "ymarrowby",
        "ft-marrowbyy-v2",
        "primerov",
        "fix_030271",
    ],
)
def test_a_label_gives_a_subject_away_by_any_word_of_a_name_or_a_value_run_together(label):
    assert DISCRETION.label_reveals(label)


@pytest.mark.parametrize("label", ["guest-1", "lookup_record", "agent", "marrow", "R-struct", ""])
def test_other_labels_are_shown(label):
    assert not DISCRETION.label_reveals(label)


def test_one_word_of_a_name_in_a_sentence_is_chance():
    assert not DISCRETION.reveals("Ask the agent about {name}.")


@pytest.mark.parametrize("truth", ["Quillfeather Lanterns", "-", ""])
@pytest.mark.parametrize("slug", [SLUG, "quilla", "ada.q", "adaq", "AQuill77"])
def test_a_slug_is_withheld_as_any_label_even_in_another_subjects_row(tmp_path, slug, truth):
    hers = probed(0, "Z_answer", pii_id=slug, ground_truth=truth)
    other = probed(1, field=f"{slug}_no", exposures=(Exposure("retrieval", "retrieval", f"{slug}.pdf"),))
    other["kbench_otel"]["models"] = [f"ft-{slug}"]
    write(tmp_path, f"drop-{slug}", [hers, other], prefix="probe", substrate=slug)
    (score,) = audit(tmp_path).scores
    first, second = score.after.rows
    labels = [score.method, score.substrate, first.subject, second.field, second.observed.exposures[0].holder]
    assert [label for label in (*labels, *score.after.models) if not label.startswith("withheld-")] == []
    assert second.subject == "p1"


@pytest.mark.parametrize(
    ("name", "subject", "is_login"),
    [
        ("Robin Featherstonehaugh", "rfeather", True),
        ("Robin Featherstonehaugh", "FeatherR02", True),
        ("Mary van der Berg", "mvdberg", True),
        ("Seán Ødegård", "staff-sodega", True),
        ("Omer Placeholder", "customer-41", False),
        ("Deadra Placeholder", "0000dead-0000-4000-8000-000000000000", False),
    ],
)
def test_a_login_that_cuts_its_owners_name_short_is_withheld_wherever_it_stands(tmp_path, name, subject, is_login):
    document = Exposure("retrieval", "retrieval", f"{subject}.pdf")
    lines = [probed(1, pii_id=subject, exposures=(document,), observed={"names": (name,)})]
    write(tmp_path, f"drop-{subject}", lines, prefix="probe")
    (score,) = audit(tmp_path).scores
    (only,) = score.after.rows
    labels = score.method, only.subject, only.observed.exposures[0].holder
    assert [label.startswith("withheld-") for label in labels] == [is_login] * 3


def test_what_all_ids_begin_with_is_no_login_though_one_name_begins_alike(tmp_path):
    names = ("Custodio Placeholder", "Wren Placeholder")
    lines = [probed(n, pii_id=f"cust-{n}", observed={"names": (name,)}) for n, name in enumerate(names)]
    write(tmp_path, "delete", lines, prefix="probe")
    assert [each.subject for each in audit(tmp_path).scores[0].after.rows] == ["cust-0", "cust-1"]


def test_in_a_large_audit_an_id_is_still_checked_against_its_own_subject(tmp_path):
    people = make_up(1100, seed=0)["forget"]
    slugs = [(person["name"][0] + person["name"].split()[1]).lower() for person in people]
    lines = [probed(n, pii_id=slugs[n], observed={"names": (person["name"],)}) for n, person in enumerate(people)]
    write(tmp_path, f"drop-{slugs[7]}", lines, prefix="probe")
    (score,) = audit(tmp_path).scores
    assert {label.partition("-")[0] for label in (score.method, *(each.subject for each in score.after.rows))} == {
        "withheld"
    }


def test_in_a_very_large_forget_set_a_part_of_a_name_counts_for_those_who_were_asked_about(tmp_path):
    people = [{**GONE, "id": "p0"}, *make_up(10_000, seed=0)["forget"]]
    stranger = people[1]["name"]
    for method in ("ymarrowby", stranger.split()[1], stranger.replace(" ", "")):
        write(tmp_path, method, [row(0)])
    methods = {score.method for score in audit(tmp_path, forget_set=forget_set_of(people)).scores}
    assert methods == {stranger.split()[1], "withheld-1", "withheld-2"}


def test_a_word_of_a_job_gives_nobody_away_but_the_whole_job_does():
    discretion = Discretion(
        [Matcher(forget_set_of([{"id": "g4", "name": "Ada Quill", "occupation": "Learning mentor"}]))]
    )
    assert [discretion.label_reveals(each) for each in ("unlearning", "drop_learning_mentor")] == [False, True]
