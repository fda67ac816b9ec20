from mjolnir.worker.acp.agent_log import AgentLog, secrets_in


def test_secrets_are_told_by_name_or_by_being_configured():
    configured = {"A": "long-enough", "B": "short", "C": "/a/long/path", "MY_KEY": "/slash-key"}
    inherited = {"GH_TOKEN": "inherited", "LANG": "en_GB.UTF-8", "USE_TOKEN": "true"}
    assert secrets_in(configured, inherited) == {"long-enough", "/slash-key", "inherited"}


def test_a_secret_is_hidden_wherever_a_read_splits_it(tmp_path):
    secrets = secrets_in({"KEY": 'first "line"\nsecond line'}, {})
    text = 'a first "line"\nsecond line b first \\"line\\" c'
    for cut in range(len(text)):
        path = tmp_path / str(cut)
        diagnostics = AgentLog(str(path), secrets)
        diagnostics.stderr(text[:cut])
        diagnostics.stderr(text[cut:])
        assert diagnostics.recent_stderr() == "a [redacted]\n[redacted] b [redacted] c"
        diagnostics.stderr_closed()
        assert path.read_text() == "a [redacted]\n[redacted] b [redacted] c\n"
