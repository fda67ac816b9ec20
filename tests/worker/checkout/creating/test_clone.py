from tests.support.repositories import commit, git, top


def test_a_clone_borrows_from_the_cache_and_then_stands_alone(machine, source, tmp_path):
    url, mirrors = f"file://{source}", tmp_path / "mirrors"
    machine.prepare(url, root="first", mirrors=str(mirrors))
    latest = commit(source, {"new.txt": "new\n"})
    second = top(machine.prepare(url, root="second", mirrors=str(mirrors)))
    [mirror] = [path for path in mirrors.iterdir() if path.is_dir()]
    assert git(mirror, "rev-parse", "main") == git(second, "rev-parse", "HEAD") == latest
    mirrors.rename(tmp_path / "gone")
    git(second, "fsck", "--full")


def test_a_checkout_without_later_history_never_sees_the_cache(machine, source, tmp_path):
    url, mirrors = f"file://{source}", str(tmp_path / "mirrors")
    early, late = git(source, "rev-parse", "HEAD"), commit(source, {"late.txt": ""})
    machine.prepare(url, root="first", mirrors=mirrors)
    isolated = top(machine.prepare(url, at=early, no_later_history=True, mirrors=mirrors))
    assert git(isolated, "cat-file", "-t", late, check=False) == ""
