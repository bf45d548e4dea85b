"""`python -m thalweg`."""

from thalweg._cli import main

main()
