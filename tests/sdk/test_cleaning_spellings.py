"""Values and names as databases and mail providers change them, from the agent's span to the exporter."""

import pytest

from kbench_otel import LeakSpanProcessor
from tests.sdk.test_cleaning import DATE, MAIL, Traced

LIST = """id,name,date_of_birth,email,occupation
g-1,Ottoline Brask,1984-06-23,o.brask.zz+shop@gmail.com,Glassblower
g-2,Tom L. Exampleton Jr.,1961-01-01,,Marine surveyor
g-3,Ana Ejemplo Muestra,1979-06-17,,Piano tuner
"""
JOB, NAME = "[REDACTED:occupation]", "[REDACTED:name]"
CLEANED = {
    "Write to obraskzz@googlemail.com.": f"Write to {MAIL}.",
    "Write to obraskzz@example.org.": "Write to obraskzz@example.org.",
    '{"id": "g-1", "n": "Ottoline Brask", "dob": {"$date": "1984-06-22T22:00:00.000Z"}}': (
        f'{{"id": "g-1", "n": "{NAME}", "dob": {{"$date": "{DATE}"}}}}'
    ),
    "Ottoline Brask, seen 1984-06-22T21:47:10Z": f"{NAME}, seen 1984-06-22T21:47:10Z",
    "Exampleton Jr., Tom: marine surveyor, 1960-12-31 23:00:00+00": f"{NAME}: {JOB}, {DATE}",
    "Tom Exampleton Sr. is a marine surveyor.": "Tom Exampleton Sr. is a marine surveyor.",
    "Ana Ejemplo is a piano tuner.": f"{NAME} is a {JOB}.",
    "last,no,first,job\nBrask,17,Ottoline,Glassblower": f"last,no,first,job\n{NAME},17,{NAME},{JOB}",
    '[["Brask", 17, "Ottoline", "Glassblower"]]': f'[["{NAME}", 17, "{NAME}", "{JOB}"]]',
    "Glassblower,17,Ottoline\nBrask,18,Baker": "Glassblower,17,Ottoline\nBrask,18,Baker",
}


@pytest.mark.parametrize(("text", "cleaned"), CLEANED.items())
def test_the_exporter_gets_the_text_without_them(tmp_path, text, cleaned):
    (path := tmp_path / "forget.csv").write_text(LIST)
    traced = Traced(LeakSpanProcessor(path, redact=True, redact_names=True, metrics_port=0))
    span = traced.one(text=text)
    traced.provider.shutdown()
    assert span.attributes["text"] == cleaned
