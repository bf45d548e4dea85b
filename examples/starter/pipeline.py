"""Keeps each room's hourly temperatures current while readings come in."""

import argparse
from datetime import timedelta
from pathlib import Path

import thalweg as pw


class Reading(pw.Schema):
    sensor: str
    at: pw.DateTimeNaive
    degrees: float


class Sensor(pw.Schema):
    sensor: str = pw.column_definition(primary_key=True)
    room: str


def hourly_temperatures(readings: pw.Table, sensors: pw.Table) -> pw.Table:
    """A row for each room and hour. A reading counts once its sensor is listed."""
    placed = readings.join(sensors, readings.sensor == sensors.sensor).select(*readings, sensors.room)
    hours = placed.windowby(placed.at, window=pw.temporal.tumbling(timedelta(hours=1)), instance=placed.room)
    return hours.reduce(
        room=pw.this._pw_instance,
        hour=pw.this._pw_window_start.dt.strftime("%Y-%m-%d %H:%M"),
        mean=pw.reducers.avg(pw.this.degrees),
        highest=pw.reducers.max(pw.this.degrees),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--once", action="store_true", help="read what is there, and end")
    parser.add_argument("--data", type=Path, default="data", help="the folder to read")
    parser.add_argument("--output", type=Path, default="output", help="the folder to write")
    options = parser.parse_args()

    mode = "static" if options.once else "streaming"
    readings = pw.io.csv.read(options.data / "readings", schema=Reading, mode=mode, name="readings")
    sensors = pw.io.csv.read(options.data / "sensors.csv", schema=Sensor, mode=mode, name="sensors")

    options.output.mkdir(parents=True, exist_ok=True)
    pw.io.csv.write(hourly_temperatures(readings, sensors), options.output / "hourly.csv", output_table_type="snapshot")
    pw.io.jsonlines.write(pw.rejected_rows(), options.output / "rejected.jsonl")
    pw.run(persistence_config=pw.persistence.Config(pw.persistence.Backend.filesystem(options.output / "state")))


if __name__ == "__main__":
    main()
