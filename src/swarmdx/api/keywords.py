"""Python keywords are the commands' options: `max_features=5` is `--max-features 5`."""

from collections.abc import Collection, Mapping
from dataclasses import fields
from typing import Any, TypeVar

from swarmdx.core.errors import unknown_name

Options = TypeVar("Options")


def check_keywords(
    keywords: Mapping[str, Any], *groups: Any, without: Collection[str] = ()
) -> None:
    known = [field.name for group in groups for field in fields(group) if field.name not in without]
    for name in keywords:
        if name not in known:
            raise unknown_name("option", name, known)


def take(group: type[Options], keywords: Mapping[str, Any]) -> Options:
    """The dataclass `group`, from those of `keywords` that are its fields."""
    given = {
        field.name: several(value) if field.default == () else value
        for field in fields(group)  # type: ignore[arg-type]
        if (value := keywords.get(field.name)) is not None
    }
    return group(**given)


def several(value: Any) -> tuple[str, ...]:
    """A repeatable option, which may also be given as one bare value."""
    return tuple(map(str, value if isinstance(value, list | tuple | set) else [value]))
