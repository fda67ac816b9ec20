import pytest

from mjolnir.model.devcontainer import FILES, parse_devcontainer
from mjolnir.model.project_commands import DevContainer, ImageBuild


def parse(text):
    return parse_devcontainer(text, FILES[0])


def test_comments_and_trailing_commas_change_nothing_and_text_is_left_alone():
    text = """// {"image": "no"}
    { /* a, } */ "image": "a/b:1", // ok
      "postCreateCommand": "curl http://x/*,} \\" // y", }"""
    assert parse(text) == (DevContainer("a/b:1", None, 'curl http://x/*,} " // y'), None)


def test_a_build_is_placed_in_the_repository_and_what_is_ignored_is_named():
    container, ignored = parse("""{"name": "x", "runArgs": ["--privileged"], "build": {
      "dockerfile": "Dockerfile", "context": "..", "target": "dev", "cacheFrom": "c",
      "args": {"A": "${localEnv:SECRET:usual}", "B": "${localEnv:SECRET}"}}}""")
    arguments = {"A": "usual", "B": ""}
    assert container.build == ImageBuild(".devcontainer/Dockerfile", ".", arguments, "dev")
    assert ignored.endswith(": build.cacheFrom, runArgs.")


def test_a_command_may_be_words_or_several():
    text = '{"postCreateCommand": {"a": ["echo", "$x y"], "b": "make # all"}}'
    assert parse(text)[0].post_create == "(\necho '$x y'\n) &&\n(\nmake # all\n)"


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ('/* a\nb */ {\n"image" "x"}', "line 3: not valid JSON"),
        ('{\n// "image": 1\n"image": "--privileged"}', "line 3: image is not the name"),
        ('{"build": {\n"dockerfile": "../../x"}}', "line 2: dockerfile must be a path inside"),
        ('{\n"postCreateCommand": [1]}', "line 2: postCreateCommand must be text"),
        ("[]", "line 1: must hold an object"),
    ],
)
def test_an_error_has_its_line(text, problem):
    with pytest.raises(ValueError, match=problem):
        parse(text)


def test_the_workspaces_name_is_that_of_the_checkout():
    script = "cd /workspaces/${localWorkspaceFolderBasename}/web; a ${localWorkspaceFolderBasename}"
    container, _ = parse_devcontainer(f'{{"postCreateCommand": "{script}"}}', ".devcontainer.json")
    assert container.post_create == "cd ${PWD}/web; a ${PWD##*/}"
