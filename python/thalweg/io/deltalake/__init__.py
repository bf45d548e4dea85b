"""Delta Lake tables, in a folder or on S3."""

from thalweg.io.deltalake._optimizer import TableOptimizer
from thalweg.io.deltalake._read import read
from thalweg.io.deltalake._write import write

__all__ = ["TableOptimizer", "read", "write"]
