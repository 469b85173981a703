"""The one error that users see, and helpers that word it."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class InputError(ValueError):
    """A mistake in the data or the options. The message names the cause and the fix."""


def list_names(names: Iterable[object], most: int = 8) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def unknown_name(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, suggesting the nearest."""
    by_key = {str(option).casefold(): str(option) for option in known}
    nearest = difflib.get_close_matches(str(name).casefold(), by_key, n=1)
    if nearest:
        return InputError(f"There is no {kind} {name!r}. Did you mean {by_key[nearest[0]]!r}?")
    choices = list_names(by_key.values(), most=24)
    return InputError(f"There is no {kind} {name!r}. Choose from {choices}.")


def import_extra(module: str, extra: str) -> ModuleType:
    """Import a module that only an optional extra installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise InputError(
            f"This needs {module}, from swarmdx's '{extra}' extra. "
            f'Run `pip install ".[{extra}]"` in the swarmdx folder.'
        ) from error
