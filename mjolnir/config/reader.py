"""Turning TOML tables into classes strictly, with every problem noted under its key."""

from collections.abc import Callable, Collection, Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, TypeVar, get_args, get_origin

import attrs
from cattrs import Converter
from cattrs.cols import homogenous_tuple_structure_factory, mapping_structure_factory
from cattrs.dispatch import StructureHook
from cattrs.errors import ClassValidationError, ForbiddenExtraKeysError, IterableValidationError
from cattrs.gen import make_dict_structure_fn

from mjolnir.config.environment import Setting, parse_setting
from mjolnir.config.listeners import Address
from mjolnir.config.prices import Microdollars, microdollars
from mjolnir.config.problems import BadKey, Key, Problems, suggestion
from mjolnir.config.values import LocalPath, expect, local_path

T = TypeVar("T")
Table = dict[str, Any]


class ConfigReader(Problems):
    def __init__(self, file: str, home: str) -> None:
        super().__init__(file)
        self.home = home
        self._converter = _strict_converter(home)

    def read(self, kind: type[T], value: object, key: Key) -> T | None:
        """The value as a `kind`, or None if it has problems."""
        try:
            return self._converter.structure(value, kind)
        except (ExceptionGroup, ValueError) as error:
            self._note(error, key)
            return None

    def table(self, value: object, key: Key) -> Table | None:
        """A copy of the value, or None if it is not a table."""
        try:
            return dict(expect(dict, value))
        except ValueError as error:
            self._note(error, key)
            return None

    def known_keys(
        self, table: Table, known: Collection[str], key: Key, *, lenient: bool = False
    ) -> Table:
        """The table without its unknown keys, each of which is noted."""
        note = self.warn if lenient else self.error
        for name in table:
            if name not in known:
                note((*key, name), _unknown(name, known))
        return {name: value for name, value in table.items() if name in known}

    def _note(self, error: Exception, key: Key) -> None:
        match error:
            case ClassValidationError():
                of_fields, of_table = error.group_exceptions()
                for cause in of_table:
                    self._note(cause, key)
                for cause, field in of_fields:
                    self._note(cause, (*key, field.name))
            case IterableValidationError():
                for cause, item in error.group_exceptions()[0]:
                    self._note(cause, (*key, item.index))
            case ForbiddenExtraKeysError():
                for name in sorted(error.extra_fields):
                    self.error((*key, name), _unknown(name, attrs.fields_dict(error.cl)))
            case BadKey():
                self.error((*key, error.name), str(error))
            case KeyError():
                self.error(key, "is required")
            case _:
                self.error(key, str(error))


def keys_of(cls: type, *, without: Collection[str] = ()) -> set[str]:
    """The keys of a table whose id is its own name."""
    return set(attrs.fields_dict(cls)) - {"id", *without}


def choice(value: object, choices: Collection[str]) -> str:
    text = expect(str, value)
    if text not in choices:
        raise ValueError(f"cannot be {text!r}; {suggestion(text, choices)}")
    return text


def _unknown(name: str, known: Collection[str]) -> str:
    return f"is not a known key; {suggestion(name, known)}"


def _made_from(origin: object) -> Callable[[Any], bool]:
    return lambda cls: get_origin(cls) is origin


@lru_cache(1)
def _strict_converter(home: str) -> Converter:
    """Left alone, cattrs reads "false" as true, and a string as an array of its letters."""
    converter = Converter()
    for_each, for_type = (
        converter.register_structure_hook_factory,
        converter.register_structure_hook,
    )

    def only_from(kind: type, hook: StructureHook) -> StructureHook:
        return lambda value, cls: hook(expect(kind, value), cls)

    def with_rule(annotated: Any) -> StructureHook:
        base, rule = get_args(annotated)
        return lambda value, _: rule(converter.structure(value, base))

    for_each(
        attrs.has,
        lambda cls: only_from(
            dict, make_dict_structure_fn(cls, converter, _cattrs_forbid_extra_keys=True)
        ),
    )
    for_each(
        _made_from(Mapping),
        lambda cls: only_from(dict, mapping_structure_factory(cls, converter)),
    )
    for_each(
        _made_from(tuple),
        lambda cls: only_from(list, homogenous_tuple_structure_factory(cls, converter)),
    )
    for_each(_made_from(Annotated), with_rule)
    for_each(
        _made_from(Literal),
        lambda cls: lambda value, _: choice(value, get_args(cls)),
    )
    for scalar in (str, bool, int):
        for_type(scalar, lambda value, cls: expect(cls, value))
    for_type(Address, lambda value, _: Address.parse(expect(str, value)))
    for_type(LocalPath, lambda value, _: local_path(value, home))
    for_type(Microdollars, lambda value, _: microdollars(value))
    for_type(Setting, lambda value, _: parse_setting(value))
    return converter
