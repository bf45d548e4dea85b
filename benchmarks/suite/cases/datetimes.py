"""The `dt` methods, and arithmetic on times."""

from datetime import timedelta

from ..case import Case, expression, pl

_HOUR = timedelta(hours=1)
_FORMAT = "%Y-%m-%d %H:%M:%S"
_ZONE = "Europe/Warsaw"
_FIXED_ZONE = "Asia/Kolkata"  # Engines differ on local times that a change of clocks skips or repeats.


def _part(name: str) -> Case:
    return expression(
        name, "naive", lambda t: getattr(t.naive.dt, name)(), f"{name}(naive)", lambda c: getattr(c.naive.dt, name)()
    )


def _total(unit: str) -> Case:
    return expression(
        f"duration_{unit}",
        "span",
        lambda t: getattr(t.span.dt, unit)(),
        None,
        lambda c: getattr(c.span.dt, f"total_{unit}")(),
    )


CASES = [
    *map(_part, ("year", "month", "day", "hour", "minute", "second")),
    *map(_total, ("days", "hours", "seconds", "milliseconds")),
    expression("nanosecond", "naive", lambda t: t.naive.dt.nanosecond(), None, lambda c: c.naive.dt.nanosecond()),
    expression(
        "weekday", "naive", lambda t: t.naive.dt.weekday(), "isodow(naive) - 1", lambda c: c.naive.dt.weekday() - 1
    ),
    expression(
        "floor",
        "naive",
        lambda t: t.naive.dt.floor(_HOUR),
        "date_trunc('hour', naive)",
        lambda c: c.naive.dt.truncate("1h"),
    ),
    expression("round", "naive", lambda t: t.naive.dt.round(_HOUR), None, lambda c: c.naive.dt.round("1h")),
    expression("add", "naive span", lambda t: t.naive + t.span, None, lambda c: c.naive + c.span),
    expression("subtract", "utc utc2", lambda t: t.utc - t.utc2, None, lambda c: c.utc - c.utc2),
    expression(
        "timestamp", "naive", lambda t: t.naive.dt.timestamp("s"), "epoch(naive)", lambda c: c.naive.dt.epoch("s")
    ),
    expression(
        "from_timestamp",
        "epoch",
        lambda t: t.epoch.dt.from_timestamp("s"),
        "epoch_ms(epoch * 1000)",
        lambda c: pl.from_epoch(c.epoch),
    ),
    expression("to_duration", "i", lambda t: t.i.dt.to_duration("s"), None, lambda c: pl.duration(seconds=c.i)),
    expression(
        "strftime",
        "naive",
        lambda t: t.naive.dt.strftime(_FORMAT),
        f"strftime(naive, '{_FORMAT}')",
        lambda c: c.naive.dt.strftime(_FORMAT),
    ),
    expression(
        "strptime",
        "stamp",
        lambda t: t.stamp.dt.strptime(_FORMAT),
        f"strptime(stamp, '{_FORMAT}')",
        lambda c: c.stamp.str.to_datetime(_FORMAT),
    ),
    expression(
        "to_utc",
        "naive",
        lambda t: t.naive.dt.to_utc(_FIXED_ZONE),
        None,
        lambda c: c.naive.dt.replace_time_zone(_FIXED_ZONE),
    ),
    expression(
        "to_naive_in_timezone",
        "utc",
        lambda t: t.utc.dt.to_naive_in_timezone(_ZONE),
        None,
        lambda c: c.utc.dt.convert_time_zone(_ZONE).dt.replace_time_zone(None),
    ),
    expression(
        "add_duration_in_timezone",
        "naive span",
        lambda t: t.naive.dt.add_duration_in_timezone(t.span, _FIXED_ZONE),
        None,
        lambda c: (c.naive.dt.replace_time_zone(_FIXED_ZONE) + c.span).dt.replace_time_zone(None),
    ),
]
