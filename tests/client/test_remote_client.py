import pytest

from mjolnir.client.errors import ClientError
from mjolnir.client.remote import RemoteClient


@pytest.mark.parametrize("tail", ["", "/", "/api/v1", "/api/v1/\n"])
def test_a_url_is_taken_as_any_command_prints_it(tail):
    assert RemoteClient(f"http://[::1]:3765{tail}", "token\n").url == "http://[::1]:3765"


@pytest.mark.parametrize(
    ("url", "token", "reason"),
    [
        ("http://desk.invalid:3765", "token", "would expose the token"),
        ("desk.invalid:3765", "token", "must be like"),
        ("https://me:secret@desk.invalid", "token", "must be like"),
        ("https://desk.invalid/auth/login?token=x", "token", "must be like"),
        ("https://desk.invalid:port", "token", "Port"),
        ("http://localhost", "two\r\nlines", "one word"),
    ],
)
def test_what_cannot_be_used_is_refused_before_any_connection(url, token, reason):
    with pytest.raises(ValueError, match=reason):
        RemoteClient(url, token)


def test_work_is_not_applied_to_a_directory_of_the_wrong_machine():
    with pytest.raises(ClientError, match="only on the daemon's own machine"):
        RemoteClient("http://localhost", "token").request("POST", "/sessions/abc/apply")
