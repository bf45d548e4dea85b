"""Live search over documents, and answers that a language model draws from them."""

from thalweg._lazy import load_on_use

__all__ = [
    "constants",
    "document_store",
    "embedders",
    "llms",
    "mcp_server",
    "parsers",
    "prompts",
    "question_answering",
    "rerankers",
    "servers",
    "splitters",
    "utils",
    "vector_store",
]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from thalweg.xpacks.llm import (
        constants,
        document_store,
        embedders,
        llms,
        mcp_server,
        parsers,
        prompts,
        question_answering,
        rerankers,
        servers,
        splitters,
        utils,
        vector_store,
    )
else:
    __getattr__, __dir__ = load_on_use(
        __name__, __all__, **dict.fromkeys(["Doc", "DocTransformer", "DocTransformerCallable"], "_typing")
    )
