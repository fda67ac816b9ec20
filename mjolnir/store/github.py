"""The GitHub watcher's place in each listing."""

from attrs import frozen

from mjolnir.store.rows import Table


@frozen
class ListingCursor:
    """`id` is the listing's URL. It has an `etag` only if nothing in it is left to read."""

    id: str
    newest: int
    etag: str | None
    # The latest that were read, in a listing where one can appear below `newest`.
    seen: tuple[int, ...] | None = None


CURSORS = Table("github_cursors", ListingCursor, nested=("seen",))
