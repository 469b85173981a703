"""Parses the command line, calls the library and prints."""

from swarmdx.cli.commands import app


def main() -> None:
    app(prog_name="swarmdx")
