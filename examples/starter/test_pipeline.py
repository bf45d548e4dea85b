import json
import subprocess
import sys
from datetime import datetime
from pathlib import Path

from pipeline import Reading, Sensor, hourly_temperatures

import thalweg as pw


def test_a_reading_follows_its_sensor_to_another_room():
    readings, sensors = pw.io.python.input(Reading), pw.io.python.input(Sensor)
    hourly = hourly_temperatures(readings, sensors)
    with pw.debug.start(hourly) as run:
        run.step({readings: [{"sensor": "s1", "at": datetime(2026, 3, 14, 9, 5), "degrees": 20.0}]})
        assert run.read(hourly).rows() == []

        run.step({sensors: [{"sensor": "s1", "room": "hall"}]})
        assert run.read(hourly).rows() == [{"room": "hall", "hour": "2026-03-14 09:00", "mean": 20.0, "highest": 20.0}]

        run.step({sensors: [{"sensor": "s1", "room": "attic"}]})
        assert [row["room"] for row in run.read(hourly).rows()] == ["attic"]


def test_the_program_on_the_sample_data(tmp_path):
    command = [sys.executable, "pipeline.py", "--once", "--output", tmp_path]
    subprocess.run(command, cwd=Path(__file__).parent, check=True, timeout=60)
    assert (tmp_path / "hourly.csv").read_text().splitlines() == [
        "room,hour,mean,highest",
        "cellar,2026-03-14 09:00,11.0,11.0",
        "kitchen,2026-03-14 09:00,21.0,21.5",
        "kitchen,2026-03-14 10:00,23.0,23.0",
    ]
    rejected = json.loads((tmp_path / "rejected.jsonl").read_text())
    assert (rejected["reason"], rejected["column"], rejected["position"]["line"]) == ("malformed", "degrees", 5)
