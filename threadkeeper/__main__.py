"""`python -m threadkeeper`."""

from threadkeeper.cli.main import main

main()
