"""Frozen classes as table rows: a column for each field, with nested values as JSON."""

from collections.abc import Mapping
from sqlite3 import Connection, Row
from typing import Generic, TypeVar

import attrs
import orjson

from mjolnir.model import codec

T = TypeVar("T", bound=attrs.AttrsInstance)


class Table(Generic[T]):
    """Every name that reaches SQL here is a field's, never a user's."""

    def __init__(self, name: str, cls: type[T], nested: tuple[str, ...] = ()) -> None:
        self._name = name
        self._cls = cls
        self._nested = nested
        self._fields = tuple(attrs.fields_dict(cls))

    def insert(self, db: Connection, value: T, **more: object) -> None:
        columns = self._encoded({**attrs.asdict(value, recurse=False), **more})
        marks = ", ".join("?" * len(columns))
        db.execute(
            f"INSERT INTO {self._name} ({', '.join(columns)}) VALUES ({marks})",
            tuple(columns.values()),
        )

    def update(self, db: Connection, row_id: str, changes: Mapping[str, object]) -> None:
        columns = self._encoded(changes)
        assignments = ", ".join(f"{column} = ?" for column in columns)
        db.execute(
            f"UPDATE {self._name} SET {assignments} WHERE id = ?", (*columns.values(), row_id)
        )

    def delete(self, db: Connection, row_id: str) -> None:
        db.execute(f"DELETE FROM {self._name} WHERE id = ?", (row_id,))

    def select(self, db: Connection, condition: str, *parameters: object) -> list[T]:
        return [self.decode(row) for row in self.rows(db, condition, *parameters)]

    def rows(self, db: Connection, condition: str, *parameters: object) -> list[Row]:
        query = f"SELECT * FROM {self._name} WHERE {condition} ORDER BY rowid"
        return db.execute(query, parameters).fetchall()

    def _encoded(self, values: Mapping[str, object]) -> dict[str, object]:
        return {
            column: codec.dumps(value) if column in self._nested and value is not None else value
            for column, value in values.items()
        }

    def decode(self, row: Row) -> T:
        values = {field: row[field] for field in self._fields}
        for field in self._nested:
            values[field] = values[field] and orjson.loads(values[field])
        return codec.from_json(values, self._cls)
