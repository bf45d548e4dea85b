"""Facts about hosted models."""

__all__ = ["OPENAI_EMBEDDERS_DIMENSIONS", "OPENAI_EMBEDDERS_MAX_TOKENS"]

OPENAI_EMBEDDERS_DIMENSIONS = {
    "text-embedding-3-large": 3072,
    "text-embedding-3-small": 1536,
    "text-embedding-ada-002": 1536,
}
OPENAI_EMBEDDERS_MAX_TOKENS = dict.fromkeys(OPENAI_EMBEDDERS_DIMENSIONS, 8191)
