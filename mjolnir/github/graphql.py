"""Reading the shape of a GraphQL request. Pure.

It knows as much of the language as gh uses. Whatever GitHub might read differently is refused.
"""

import re
from collections import deque
from collections.abc import Mapping

from attrs import Factory, frozen

from mjolnir.model.errors import Invalid

_TOKEN = re.compile(r'[ \t\r\n,]*("(?!"")[^"\\\r\n]*"|\$?\w+|-\d+|\.\.\.|[{}()\[\]:!=])', re.ASCII)
_LONGEST = 50_000
_DEEPEST = 30


@frozen
class GraphqlField:
    name: str
    # A string, or a variable's value. Any other value is None.
    arguments: Mapping[str, object] = Factory(dict)
    below: tuple["GraphqlField", ...] = ()


def parse(query: str, variables: Mapping[str, object]) -> tuple[str, tuple[GraphqlField, ...]]:
    """The kind of its one operation, and that operation's fields with the fragments written out."""
    if len(query) > _LONGEST:
        raise Invalid(f"the GraphQL query is longer than {_LONGEST} characters")
    try:
        return _Parser(_tokens(query), variables).document()
    except (LookupError, ValueError):
        raise Invalid("the GraphQL query is not in a form that Mjolnir knows") from None


def _tokens(query: str) -> deque[str]:
    tokens, position = deque[str](), 0
    while found := _TOKEN.match(query, position):
        tokens.append(found[1])
        position = found.end()
    if query[position:].strip():
        raise ValueError
    return tokens


class _Parser:
    def __init__(self, tokens: deque[str], variables: Mapping[str, object]) -> None:
        self._tokens = tokens
        self._variables = variables
        self._fragments: dict[str, tuple[GraphqlField, ...]] = {}
        # Fragments that use each other could otherwise grow without bound.
        self._room = iter(range(_LONGEST))

    def document(self) -> tuple[str, tuple[GraphqlField, ...]]:
        operations = []
        while self._tokens:
            heading = []
            while self._tokens[0] != "{":
                heading.append(self._group(0) if self._tokens[0] == "(" else self._take())
            if heading[:1] != ["fragment"]:
                operations.append((heading[0] if heading else "query", self._selection(0)))
            elif heading[1] in self._fragments:
                raise ValueError
            else:
                self._fragments[heading[1]] = self._selection(0)
        [(kind, fields)] = operations
        return kind, self._written_out(fields, 0)

    def _selection(self, depth: int) -> tuple[GraphqlField, ...]:
        if self._take() != "{" or depth > _DEEPEST:
            raise ValueError
        fields: list[GraphqlField] = []
        while not self._skip("}"):
            if not self._skip("..."):
                fields.append(self._field(depth))
            elif self._skip("on"):
                self._name()
                fields += self._selection(depth + 1)
            else:
                fields.append(GraphqlField(f"...{self._name()}"))
        return tuple(fields)

    def _field(self, depth: int) -> GraphqlField:
        name = self._name()
        if self._skip(":"):
            name = self._name()
        arguments = self._arguments() if self._skip("(") else {}
        return GraphqlField(
            name, arguments, self._selection(depth + 1) if self._tokens[0] == "{" else ()
        )

    def _arguments(self) -> dict[str, object]:
        arguments: dict[str, object] = {}
        while not self._skip(")"):
            if (name := self._name()) in arguments or self._take() != ":":
                raise ValueError
            word = self._group(0)
            arguments[name] = word[1:-1] if word[0] == '"' else None
            if word[0] == "$":
                arguments[name] = self._variables.get(word[1:])
        return arguments

    def _group(self, depth: int) -> str:
        """Pass one token, and if it is a bracket, all up to its partner."""
        if depth > _DEEPEST or (first := self._take()) in ")]}":
            raise ValueError
        closing = {"(": ")", "[": "]", "{": "}"}.get(first)
        while closing and not self._skip(closing):
            self._group(depth + 1)
        return first

    def _written_out(
        self, fields: tuple[GraphqlField, ...], depth: int
    ) -> tuple[GraphqlField, ...]:
        whole: list[GraphqlField] = []
        for each in fields:
            if next(self._room, None) is None or depth > _DEEPEST:
                raise ValueError
            if each.name.startswith("..."):
                whole += self._written_out(self._fragments[each.name[3:]], depth + 1)
            else:
                below = self._written_out(each.below, depth + 1)
                whole.append(GraphqlField(each.name, each.arguments, below))
        return tuple(whole)

    def _name(self) -> str:
        if not (name := self._take()).isidentifier():
            raise ValueError
        return name

    def _take(self) -> str:
        return self._tokens.popleft()

    def _skip(self, token: str) -> bool:
        return self._tokens[0] == token and bool(self._take())
