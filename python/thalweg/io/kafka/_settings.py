"""librdkafka's settings, in the form that the engine takes."""

from __future__ import annotations

from thalweg._optional import use_bundled_library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


def for_engine(rdkafka_settings: Mapping[str, object]) -> list[tuple[str, str]]:
    if not hasattr(rdkafka_settings, "items"):
        raise TypeError(f"rdkafka_settings must be a dict, not {type(rdkafka_settings).__name__}")
    for name, value in rdkafka_settings.items():
        if not isinstance(value, str | int | float):
            raise TypeError(f"the setting {name} must be a str, a number or a bool, not {type(value).__name__}")
    use_bundled_library("rdkafka", "confluent_kafka")
    return [(name, str(value)) for name, value in rdkafka_settings.items()]
