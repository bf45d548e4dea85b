"""The JSON that a store replies with."""

from __future__ import annotations

import math
from json.encoder import encode_basestring

from thalweg._json import Json, of_text
from thalweg._values import _json_text
from thalweg.udfs import udf


@udf
def hits(texts: list[str], metadata: list[Json], scores: list[float]) -> Json:
    """Every search comes through here, so the metadata is not parsed only to be written again."""
    distances = [0.0 - score if math.isfinite(score) else "null" for score in scores]
    objects = [
        f'{{"text":{encode_basestring(text)},"metadata":{_json_text(own)},"dist":{distance}}}'
        for text, own, distance in zip(texts, metadata, distances, strict=True)
    ]
    return of_text(f"[{','.join(objects)}]")


@udf(deterministic=True)
def statistics(count: int | None, last_modified: int | None, last_indexed: int | None) -> Json:
    return Json({"file_count": count or 0, "last_modified": last_modified, "last_indexed": last_indexed})


@udf
def listing(files: list[tuple[Json, str]], checked_filter: str | None, shows_status: bool) -> list[Json]:
    if checked_filter is not None:
        from thalweg.xpacks.llm._listing_filters import compile_condition

        passes = compile_condition(checked_filter)
        files = [file for file in files if passes(file[0].value)]
    return [
        Json({"_indexing_status": status} | metadata.value) if shows_status else metadata for metadata, status in files
    ]
