import re

import pytest

from mjolnir.daemon.listening.token import load_token


def test_a_new_token_is_private_and_kept(tmp_path):
    path = tmp_path / "api-token"
    token = load_token(str(path))
    assert re.fullmatch("[0-9a-f]{64}", token)
    assert path.stat().st_mode & 0o777 == 0o600
    assert load_token(str(path)) == token
    assert list(tmp_path.iterdir()) == [path]


def test_a_token_saved_by_an_editor_is_the_same_token(tmp_path):
    path = tmp_path / "api-token"
    path.write_bytes(b"\xef\xbb\xbf" + b"a" * 32 + b"\r\n")
    assert load_token(str(path)) == "a" * 32


@pytest.mark.parametrize("content", [b"", b"a" * 31 + b"\n", b"\xff" * 40])
def test_an_unusable_token_is_replaced(tmp_path, content):
    path = tmp_path / "api-token"
    path.write_bytes(content)
    token = load_token(str(path))
    assert (len(token), path.read_text()) == (64, token)
