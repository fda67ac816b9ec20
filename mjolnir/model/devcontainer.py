"""Reading a `devcontainer.json`. Pure."""

import posixpath
import re
import shlex
from typing import Any

from mjolnir.model.project_commands import DevContainer, ImageBuild
from mjolnir.protocol import Json
from mjolnir.system.jsonc import parse_jsonc
from mjolnir.system.paths import is_work_path, named

# In the order in which they are looked for.
FILES = (".devcontainer/devcontainer.json", ".devcontainer.json")

_KNOWN = {"$schema", "name", "image", "build", "dockerFile", "context", "postCreateCommand"}
_KNOWN_OF_A_BUILD = {"dockerfile", "context", "args", "target"}
_IMAGE = re.compile(r"\w[\w.:/@-]*", re.ASCII)
_FOLDER_NAME = re.compile(r"\$\{(?:container|local)WorkspaceFolderBasename\}")
_WORKSPACE = re.compile(
    rf"\$\{{(?:container|local)WorkspaceFolder\}}|/workspaces/{_FOLDER_NAME.pattern}"
)
_KINDS: dict[type, str] = {str: "text", dict: "an object"}


def parse_devcontainer(text: str, file: str) -> tuple[DevContainer, str | None]:
    """What is honoured, and a sentence that names what is not. Raises ValueError."""
    document = parse_jsonc(text, file)
    reader = _Reader(text, file)
    build = reader.value(document, "build", dict) or {}
    ignored = [key for key in document if key not in _KNOWN]
    ignored += [f"build.{key}" for key in build if key not in _KNOWN_OF_A_BUILD]
    recipe = reader.build(document, build)
    image = None if recipe else reader.image(document)
    container = DevContainer(image, recipe, reader.command(document.get("postCreateCommand")))
    return (
        container,
        f"Mjolnir ignores these keys of {file}: {named(ignored)}." if ignored else None,
    )


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._text = text
        self._file = file

    def value(self, table: Json, key: str, kind: type) -> Any:
        value = table.get(key)
        if value is not None and not isinstance(value, kind):
            raise self._wrong(key, f"must be {_KINDS[kind]}")
        if isinstance(value, str) and re.search("[\0\ud800-\udfff]", value):
            raise self._wrong(key, "holds a character that no command can")
        return value

    def image(self, document: Json) -> str | None:
        image: str | None = self.value(document, "image", str)
        if image is not None and not _IMAGE.fullmatch(image):
            raise self._wrong("image", "is not the name of an image")
        return image

    def build(self, document: Json, build: Json) -> ImageBuild | None:
        """Older files have `dockerFile` and `context` at the top."""
        table, key = (build, "dockerfile") if "dockerfile" in build else (document, "dockerFile")
        if table.get(key) is None:
            return None
        arguments = self.value(build, "args", dict) or {}
        return ImageBuild(
            self._path(table, key),
            self._path(build if "context" in build else document, "context"),
            {name: self._literal(arguments, name) or "" for name in arguments},
            self._literal(build, "target"),
        )

    def command(self, value: object, key: str = "postCreateCommand") -> str | None:
        """It is a script, a program with its arguments, or an object of either."""
        if isinstance(value, dict) and key == "postCreateCommand":
            scripts = filter(None, (self.command(each, name) for name, each in value.items()))
            return " &&\n".join(f"(\n{script}\n)" for script in scripts) or None
        if isinstance(value, list) and all(isinstance(word, str) for word in value):
            value = shlex.join(_WORKSPACE.sub(".", word) for word in value)
        script = self.value({key: value}, key, str) or ""
        return _FOLDER_NAME.sub("${PWD##*/}", _WORKSPACE.sub("${PWD}", script)).strip() or None

    def _literal(self, table: Json, key: str) -> str | None:
        """`${localEnv:NAME:default}` gives its default. A repository gets no variable of yours."""
        text: str | None = self.value(table, key, str)
        return text and re.sub(r"\$\{localEnv:\w+(?::([^}$]*))?\}", r"\1", text)

    def _path(self, table: Json, key: str) -> str:
        given = _WORKSPACE.sub("\0", self.value(table, key, str) or ".")
        start = "." if given.startswith("\0") else posixpath.dirname(self._file)
        path = posixpath.normpath(posixpath.join(start, given.replace("\0", ".")))
        if path != "." and not is_work_path(path):
            raise self._wrong(key, "must be a path inside the repository")
        return path

    def _wrong(self, key: str, problem: str) -> ValueError:
        found = re.search(rf'^(?![ \t]*//).*?"{re.escape(key)}"\s*:', self._text, re.MULTILINE)
        line = self._text.count("\n", 0, found.start() if found else 0) + 1
        return ValueError(f"{self._file}, line {line}: {named([key])} {problem}")
