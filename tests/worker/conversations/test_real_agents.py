"""The real agents, worker and jobs. `recall` lists the prompts in the model's request."""

import json
import os
import re
import shutil
import subprocess

import pytest

from mjolnir.protocol.frames import WireError
from tests.support import real_agents
from tests.support.repositories import contents
from tests.support.workers import seed_from

pytestmark = [pytest.mark.agents, pytest.mark.timeout(600)]

CHILD = {"description": "Help", "prompt": "say: child"}
SUB_AGENTS = {
    "claude": ("Agent", {**CHILD, "subagent_type": "general-purpose", "run_in_background": False}),
    "codex": ("spawn_agent", {"message": "say: child", "task_name": "helper"}),
    "opencode": ("task", {**CHILD, "subagent_type": "general"}),
    "gemini": ("invoke_agent", {"agent_name": "generalist", "prompt": "say: child"}),
}


@pytest.fixture(scope="module")
def url():
    with real_agents.serve_models() as url:
        yield url


@pytest.fixture(params=real_agents.KINDS)
def kind(request):
    if real_agents.installed(request.param) is None:
        pytest.skip(f"{request.param} is not installed in MJ_CACHE_DIR")
    return request.param


@pytest.fixture
def site(new_site, kind, url):
    """Makes a site for the agent, with a home of its own or with that of another site."""

    def site(name, sharing=None):
        made = new_site(name)
        made.user = sharing.user if sharing else made.user
        made.environ = real_agents.base_environment(made.user)
        subprocess.run(["git", "init", "-q"], cwd=made.cwd, env=made.environ, check=True)
        agent = real_agents.prepare(kind, made.user, url)
        made.launch.update(
            harness=kind,
            command=None,
            executable=agent.executable,
            home=agent.home,
            home_variable=None,
            environment=agent.environment,
            unconstrained=True,
        )
        return made

    return site


def begin(site, *prompts):
    link = site.run()
    for prompt in prompts:
        assert link.turn(prompt)["outcome"]["kind"] == "completed"
    return link, link.wait_for("agent_ready")["native_id"]


def start(site, native_id, borrowed=False):
    """Start a worker that has only the daemon's word for the conversation's id."""
    seed = seed_from()
    seed["state"].update(native_id=native_id, prompted=True, borrowed=borrowed)
    (site.directory / "journal").unlink(missing_ok=True)
    return site.run(seed=seed)


def resume(site, native_id):
    link = start(site, native_id)
    ready = link.wait_for("agent_ready")
    assert (ready["resumed"], ready["native_id"]) == (True, native_id)
    return link


def said(link):
    recalled = json.loads(link.turn("recall")["text"])
    return [each.removeprefix("say: ") for each in recalled if each.startswith("say: ")]


def assert_works_in_its_own_checkout(site, link):
    link.turn("run: echo here > made.txt")
    assert (site.cwd / "made.txt").read_text() == "here\n"


def test_a_conversation_comes_back_in_the_same_home_and_path(site):
    here = site("here")
    link, native_id = begin(here, "say: one")
    here.save(native_id)
    link.turn("say: after the checkpoint")
    here.stop()
    shutil.rmtree(here.directory)
    here.receive(native_id)
    assert said(resume(here, native_id)) == ["one", "after the checkpoint"]


def test_a_conversation_moves_with_its_side_files_and_nothing_else(site, kind):
    old, new = site("old"), site("new")
    other = site("other", sharing=old)
    begin(other, "say: unrelated")
    other.stop()
    tool, arguments = SUB_AGENTS[kind]
    # Once it has shortened a tool's output, Gemini loads a conversation without its first prompt.
    prompts = ("Hello", "say: one", "run: seq 1 60000", f"call: {tool} {json.dumps(arguments)}")
    _, native_id = begin(old, *prompts)
    old.stop()
    old.save(native_id)
    old.delete()

    new.unpack()
    carried = [path.read_text() for path in new.staging.rglob("*") if path.is_file()]
    assert sum("say: child" in text for text in carried) >= 2
    results = [path for path in new.staging.rglob("*") if path.suffix not in (".json", ".jsonl")]
    assert kind == "codex" or any("30000" in path.read_text() for path in results if path.is_file())
    assert not any("say: unrelated" in text or "dummy" in text for text in carried)
    new.receive(native_id)
    assert len(contents(new.job("gather", native_id).result["native"]["root"])) >= len(carried)
    link = resume(new, native_id)
    assert said(link) == ["one"]
    assert_works_in_its_own_checkout(new, link)


@pytest.mark.parametrize("one_home", [False, True])
def test_a_conversation_goes_there_and_back_again(site, one_home):
    first = site("first")
    second = site("second", sharing=first if one_home else None)
    linked = second.root / "linked"
    linked.symlink_to(second.cwd)
    second.launch["cwd"] = str(linked)
    _, native_id = begin(first, "say: one")
    first.save(native_id)
    first.stop()

    second.receive(native_id)
    link = resume(second, native_id)
    link.turn("say: two")
    assert_works_in_its_own_checkout(second, link)
    second.save(native_id)
    second.stop()

    first.receive(native_id)
    link = resume(first, native_id)
    assert said(link) == ["one", "two"]
    assert_works_in_its_own_checkout(first, link)


def test_a_fork_leaves_its_parent_undisturbed_and_outlives_it(site, kind):
    parent = site("parent")
    fork = site("fork", sharing=parent)
    link, native_id = begin(parent, "say: one")
    parent.save(native_id)
    fork.receive(native_id, borrowed=True)
    forked = start(fork, native_id, borrowed=True)
    forked.turn("say: forked")
    assert_works_in_its_own_checkout(fork, forked)
    link.turn("say: two")
    parent.stop()
    link = resume(parent, native_id)
    assert said(link) == ["one", "two"]
    assert_works_in_its_own_checkout(parent, link)

    fork_id = forked.wait_for("agent_ready")["native_id"]
    fork.save(fork_id)
    fork.delete()
    parent.delete()
    far = site("far")
    far.receive(fork_id)
    assert said(resume(far, fork_id)) == (["forked"] if kind == "gemini" else ["one", "forked"])


@pytest.mark.parametrize("kind", ["claude", "gemini"], indirect=True)
def test_a_conversation_is_not_cleared_away_for_its_age(site):
    old, new = site("old"), site("new")
    _, native_id = begin(old, "say: one")
    old.stop()
    for path in old.user.rglob("*.jsonl"):
        path.write_text(re.sub(r'"\d{4}(-\d\d-\d\dT)', r'"2020\1', path.read_text()))
        os.utime(path, (1e9, 1e9))
    old.save(native_id)
    new.receive(native_id)
    assert said(resume(new, native_id)) == ["one"]


@pytest.mark.parametrize("kind", ["opencode"], indirect=True)
def test_a_damaged_database_is_not_taken_for_an_empty_one(site):
    here = site("here")
    assert here.job("gather", "ses_absent").result == {"native": None}
    for path in (here.user / ".local/share/opencode").glob("opencode.db*"):
        path.write_text("damaged" * 1000)
    with pytest.raises(WireError, match="exited with"):
        here.job("gather", "ses_absent")
