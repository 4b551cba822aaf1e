"""`python -m whosaw`."""

from whosaw.cli import main

main()
