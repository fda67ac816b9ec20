import pytest

from mjolnir.protocol.frames import WireError
from tests.support.repositories import contents, write
from tests.support.workers import seed_from


@pytest.mark.slow
def test_a_private_home_is_carried_whole(new_site):
    old, new = new_site("old"), new_site("new")
    link = old.run()
    link.turn("marmalade")
    native_id = link.wait_for("agent_ready")["native_id"]
    write(old.directory, {"home/.hidden/notes": "kept"})
    old.save(native_id)
    old.delete()
    new.receive(native_id)
    assert new.job("restore", native_id).result == {}
    assert (new.directory / "home/.hidden/notes").read_text() == "kept"
    seed = seed_from()
    seed["state"].update(native_id=native_id, prompted=True)
    assert "marmalade" in new.run(seed=seed).turn("recall")["text"]


@pytest.mark.slow
def test_a_private_home_that_has_gone_on_is_not_set_back(new_site):
    site = new_site("site")
    write(site.directory, {"home/log": "1\n"})
    site.save("id")
    write(site.directory, {"home/log": "1\n2\n"})
    site.receive("id")
    assert (site.directory / "home/log").read_text() == "1\n2\n"


def test_a_home_given_to_a_plain_agent_is_neither_read_nor_written(new_site):
    site = new_site("site")
    write(site.user, {"login": "secret"})
    site.launch["home"] = str(site.user)
    assert site.job("gather", "id").result == {"native": None}
    write(site.staging, {"home/login": "other"})
    site.job("restore", "id")
    assert (site.user / "login").read_text() == "secret"
    assert not contents(site.directory)


@pytest.mark.parametrize("kind", ["claude", "opencode"])
@pytest.mark.parametrize("native_id", ["*", "../login", "--help", "a'b", ""])
def test_an_id_is_never_a_path_a_pattern_or_an_option(new_site, kind, native_id):
    site = new_site("site")
    write(site.user, {"projects/p/a.jsonl": "1\n", "projects/login.jsonl": "secret"})
    site.launch.update(harness=kind, home=str(site.user), command=["/absent", "acp"])
    run = site.job("gather", native_id)
    assert run.result == {"native": None}
    assert "is not an id" in run.progress[0]


@pytest.mark.parametrize("staging", [".", "home", "../project"])
def test_staging_is_never_a_directory_that_holds_something_else(new_site, staging):
    site = new_site("site")
    with pytest.raises(WireError, match="staging must be"):
        site.job("restore", "id", staging=site.directory / staging)
