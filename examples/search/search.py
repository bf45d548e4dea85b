"""Keeps a folder of text files and PDFs searchable by meaning, while they are added, edited and deleted.

    pip install '.[documents,local-models]'
    python examples/search/search.py FOLDER 8000
    curl 127.0.0.1:8000/v1/retrieve -d '{"query": "When do invoices fall due?", "k": 3}'

The first run downloads the model, which is about 90 MB. Ctrl-C stops it.
"""

import sys

import thalweg as pw
from thalweg.xpacks.llm import embedders, parsers, splitters
from thalweg.xpacks.llm.document_store import DocumentStore
from thalweg.xpacks.llm.servers import DocumentStoreServer

if len(sys.argv) != 3:
    sys.exit(__doc__)
folder, port = sys.argv[1:]
pdf_parser, text_parser = parsers.PypdfParser(), parsers.Utf8Parser()


def parse(data: bytes) -> list[tuple[str, dict]]:
    return (pdf_parser if data.startswith(b"%PDF") else text_parser).func(data)


store = DocumentStore(
    pw.io.fs.read(folder, format="binary", with_metadata=True),
    pw.indexing.BruteForceKnnFactory(
        embedder=embedders.SentenceTransformerEmbedder("sentence-transformers/all-MiniLM-L6-v2")
    ),
    parser=parse,
    splitter=splitters.RecursiveSplitter(chunk_size=800),
)
DocumentStoreServer("127.0.0.1", int(port), store).run()
