"""`python -m dotboost`."""

from dotboost.cli import main

main(prog_name="dotboost")
