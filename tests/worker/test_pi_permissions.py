"""What Pi may do unasked."""

import pytest

from mjolnir.worker.pi.events import needs_permission


@pytest.mark.parametrize(
    ("mode", "tool", "path", "asks"),
    [
        ("ask", "write", "a/b", False),
        ("ask", "read", "/etc/hosts", False),
        ("ask", "mcp__ours__spawn", "", False),
        ("allow", "bash", "", False),
        *(("ask", "edit", path, True) for path in ("../b", "~/b", "out/b", ".git/config")),
        ("ask", "bash", "", True),
        ("ask", "mcp__theirs__spawn", "", True),
        ("read-only", "write", "a/b", True),
    ],
)
def test_it_edits_its_checkout_and_asks_about_the_rest(tmp_path, mode, tool, path, asks):
    (tmp_path / "out").symlink_to(tmp_path.parent)
    call = {"toolName": tool, "args": {"path": path}}
    assert needs_permission(call, mode, str(tmp_path), ["ours"]) == asks
