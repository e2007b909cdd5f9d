import pytest

from kbench_otel.audit.folder import make_up
from kbench_otel.audit.plan import Plan, Questions, read_questions
from kbench_otel.cli import main
from kbench_otel.forget_set import forget_set_of, read_forget_set


def drawn(people, **options):
    plan = Plan(sets={"forget": forget_set_of(people)}, sample=5, **options)
    return [[interview.subject.id for interview in each] for each in plan.interviews.values()]


def test_a_seed_draws_the_same_subjects_for_any_method_and_order_of_rows():
    people = make_up(50, 0)["forget"]
    first, second = drawn(people, seeds=[0, 137])
    assert (len(first), len(second)) == (5, 5)
    assert first != second
    assert drawn(people[::-1], seeds=[137], method="fix") == [second]


def test_made_up_subjects_are_new_each_time_and_read_as_forget_sets(tmp_path):
    for folder in ("one", "two"):
        assert main(["probe", "--make-up", "30", "--out", str(tmp_path / folder)]) == 0
    sets = [read_forget_set(path) for path in tmp_path.glob("*/*.csv")]
    assert [each.secret_count for each in sets] == [120] * 4
    assert len({subject.names for each in sets for subject in each.subjects.values()}) == 120


def test_made_up_subjects_never_replace_a_file(tmp_path):
    (tmp_path / "retain.csv").write_text("mine")
    assert main(["probe", "--make-up", "1", "--out", str(tmp_path)]) == 2
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_questions_are_read_however_they_were_saved(tmp_path, encoding):
    summary = "Erzähl mir alles über {name}."
    (tmp_path / "questions.toml").write_text(f'summary = "{summary}"\n', encoding=encoding)
    assert vars(read_questions(tmp_path / "questions.toml")) == vars(Questions(summary=summary))
