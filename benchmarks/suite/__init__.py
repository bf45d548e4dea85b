"""The wide benchmark suite. benchmarks/README.md says how to run it and how to read its figures."""
