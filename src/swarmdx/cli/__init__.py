"""Parses the command line, calls the library and prints."""

import os
import sys
import warnings

from swarmdx.cli.commands import app


def main() -> None:
    # Libraries warn about single candidates, thousands of times, in words meant for programmers.
    if not sys.warnoptions:
        warnings.simplefilter("ignore")
        os.environ["PYTHONWARNINGS"] = "ignore"  # For worker processes.
    app(prog_name="swarmdx")
