import pytest

from mjolnir.harnesses import HARNESSES


@pytest.mark.parametrize("kind", [kind for kind in HARNESSES if HARNESSES[kind].default_home])
def test_the_usual_home_is_not_named(kind):
    harness = HARNESSES[kind]
    invocation = harness.invocation(f"/h/{harness.default_home}/", False, {}, {"HOME": "/h"})
    assert harness.home_variable not in invocation.environment


@pytest.mark.parametrize(
    ("kind", "home", "environ", "expected"),
    [
        ("claude", "/work", {}, {"CLAUDE_CONFIG_DIR": "/work"}),
        ("claude", "/h/.claude", {"CLAUDE_CONFIG_DIR": "/x"}, {"CLAUDE_CONFIG_DIR": "/h/.claude"}),
        ("gemini", "/work/.gemini", {}, {"GEMINI_CLI_HOME": "/work"}),
        ("gemini", "/work", {}, {"GEMINI_CLI_HOME": "/work"}),
        ("opencode", "/work", {}, {"OPENCODE_CONFIG_DIR": "/work"}),
        ("opencode", "/x/opencode", {"XDG_CONFIG_HOME": "/x"}, {}),
        ("muse", "/work/muse", {}, {"XDG_CONFIG_HOME": "/work"}),
        ("acp", "/work", {}, {}),
    ],
)
def test_another_home_is_named(kind, home, environ, expected):
    assert HARNESSES[kind].home_environment(home, {"HOME": "/h", **environ}) == expected


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("claude", "/work/.credentials.json"),
        ("gemini", "/work/.gemini/oauth_creds.json"),
        ("opencode", "/h/.local/share/opencode/auth.json"),
        ("shell", None),
    ],
)
def test_the_login_file_is_where_the_agent_puts_it(kind, path):
    assert HARNESSES[kind].login_file("/work", {"HOME": "/h"}) == path


def test_only_an_unconstrained_agent_is_let_loose():
    def invoke(kind, unconstrained):
        return HARNESSES[kind].invocation(None, unconstrained, {}, {})

    assert invoke("codex", False).environment == {"INITIAL_AGENT_MODE": "workspace-write"}
    assert invoke("codex", True).environment == {"INITIAL_AGENT_MODE": "agent-full-access"}
    assert invoke("grok", False) == (("agent", "stdio"), {})
    assert "--always-approve" in invoke("grok", True).arguments
    assert invoke("muse", False).environment == invoke("opencode", True).environment == {}


@pytest.mark.parametrize(
    ("kind", "text", "fields", "expected"),
    [
        ("claude", "Billing", {"_meta": {"claudeCode": {"kind": "informational"}}}, True),
        ("claude", "Warning: hot", {"messageId": "m"}, False),
        ("codex", "Warning: another model", {}, True),
        ("codex", "Warning: hot", {"messageId": "m"}, False),
        ("codex", "unexpected status 529", {}, False),
        ("gemini", "[MODE_UPDATE] yolo", {}, True),
        ("gemini", "hello", {}, False),
    ],
)
def test_an_adapters_words_are_told_from_the_models(kind, text, fields, expected):
    chunk = {"content": {"type": "text", "text": text}, **fields}
    assert HARNESSES[kind].is_notice(chunk) is expected


@pytest.mark.parametrize(
    ("listed", "is_trusted"),
    [
        ("{}", False),
        ('{"/code/shop": "TRUST_FOLDER"} // mine', True),
        ('{"/code/other": "TRUST_PARENT"}', True),
        ('{"/code/sho": "TRUST_FOLDER"}', False),
        ('{"/code": "TRUST_FOLDER", "/code/shop": "DO_NOT_TRUST"}', False),
    ],
)
def test_gemini_trusts_a_checkout_as_the_person_trusts_its_source(tmp_path, listed, is_trusted):
    gemini = HARNESSES["gemini"]
    (tmp_path / "trustedFolders.json").write_text(listed)
    added = {**gemini.settings(False, {}, {}), **gemini.trust(str(tmp_path), ["/code/shop"], {})}
    assert added == ({"GEMINI_CLI_TRUST_WORKSPACE": "true"} if is_trusted else {})
