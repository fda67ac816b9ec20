"""Package managers' downloads, copied between a confined home and an archive outside it.

The archive is only ever unpacked inside a confinement, and nothing inside one can write to it.
"""

from collections.abc import Sequence

from attrs import frozen

from mjolnir.targets.machine import Machine, run

KEPT_DAYS = 7

_ABSENT = 3
_DIRECTORIES = (
    *(f"$HOME/{each}/{tool}" for each in (".cache", "Library/Caches") for tool in ("pip", "uv")),
    *("$HOME/.npm/_cacache", "$HOME/.yarn/berry/cache", "$HOME/.cache/yarn"),
    *("$HOME/.local/share/pnpm/store", "$HOME/Library/pnpm/store", "$HOME/.cache/pnpm"),
    *("$HOME/.bun/install/cache", "$HOME/.cache/node/corepack"),
    *("${CARGO_HOME:-$HOME/.cargo}/registry", "${GOPATH:-$HOME/go}/pkg/mod/cache/download"),
)
# These two run inside. Paths in an archive start at $1, since each sandbox has another home.
_UNPACK = 'cd "$1" && tar -xf -'
_PACK = f"""
cd "$1" && top=${{1%/}} && shift || exit
for each in {" ".join(f'"{each}"' for each in _DIRECTORIES)}; do
    case $each in "$top"/*) [ -d "$each" ] && set -- "$@" "${{each#"$top"/}}" ;; esac
done
[ $# -gt 0 ] || exit {_ABSENT}
tar -cf - "$@"
"""
# These two run outside, with the archive as $1. A relative one starts at the home.
_SEED = f"""
cd && archive=$1 && shift || exit
find "${{archive%/*}}" -type f -mtime +{KEPT_DAYS - 1} -exec rm -f {{}} + 2>/dev/null
[ -f "$archive" ] || exit {_ABSENT}
"$@" < "$archive" || {{ rm -f "$archive"; exit 1; }}
"""
_SAVE = """
cd && archive=$1 && shift && umask 077 && mkdir -p "${archive%/*}" || exit
trap 'rm -f "$archive.$$"' EXIT
"$@" > "$archive.$$" && mv "$archive.$$" "$archive"
"""


@frozen
class DownloadCache:
    """`enter` goes before a command to run it inside, where `top` is above the home."""

    _host: Machine
    _enter: Sequence[str]
    _top: str

    async def seed(self, archive: str) -> bool:
        """Give the home a copy of its own. False if there is no archive, or it had grown old."""
        return await self._run(_SEED, archive, _UNPACK, "copy in the download cache")

    async def save(self, archive: str) -> None:
        await self._run(_SAVE, archive, _PACK, "save the download cache")

    async def _run(self, outside: str, archive: str, inside: str, doing: str) -> bool:
        entering = [*self._enter, "sh", "-c", inside, "sh", self._top]
        done = await run(self._host, ["sh", "-c", outside, "sh", archive, *entering])
        if done.status != _ABSENT:
            done.checked(doing)
        return done.status == 0
