"""A stand-in for OpenCode's commands notes what it is asked. Other tests run the real ones."""

import json
import sys

import pytest

from mjolnir.confinement import hiding
from mjolnir.harnesses import HARNESSES
from mjolnir.protocol.frames import WireError
from tests.support.repositories import write

STAND_IN = """
import json, os, sys
command, argument = sys.argv[1:3]
os.chdir(os.environ["HOME"])
if command == "import":
    argument = json.load(open(argument))
else:
    print(open("listing" if command == "db" else argument).read())
if command != "db":
    print(json.dumps(argument), file=open(command, "a"))
"""
MAIN, CHILD, STRANGER = (f"ses_{'0' * 12}{letter * 14}" for letter in "abc")
MESSAGE, PART = f"msg_{'1' * 26}", f"prt_{'2' * 26}"


@pytest.fixture
def site(new_site):
    site = new_site("site")
    write(site.user, {"listing": "[]"})
    command = [sys.executable, "-I", "-S", "-c", STAND_IN, "acp", "--port", "0"]
    site.launch.update(harness="opencode", home=str(site.user / "config"), command=command)
    return site


def asked(site, command):
    return [json.loads(line) for line in (site.user / command).read_text().splitlines()]


def export(native_id, *parts, **info):
    messages = [{"info": {"id": MESSAGE}, "parts": list(parts)}]
    return json.dumps({"info": {"id": native_id, **info}, "messages": messages})


def carry(site, exports):
    write(site.staging, {f"exports-1/{each}/export.json": exports[each] for each in exports})


def test_only_what_has_changed_is_exported_again(site):
    write(site.user, {MAIN: export(MAIN), CHILD: export(CHILD, parentID=MAIN)})
    for parts in (1, 2):
        listing = [{"id": MAIN, "parts": parts}, {"id": CHILD, "parent_id": MAIN}]
        write(site.user, {"listing": json.dumps(listing)})
        assert len(site.job("gather", MAIN).result["native"]["files"]) == 4
    assert asked(site, "export") == [MAIN, CHILD, MAIN]


@pytest.mark.skipif(hiding.method() is None, reason="no namespaces here")
def test_the_agents_own_commands_see_no_more_than_the_agent(site):
    write(site.user, {MAIN: export(MAIN), "listing": json.dumps([{"id": MAIN}])})
    write(site.directory, {"journal": ""})
    site.launch["command"][4] += f"assert not os.path.exists('{site.directory}/journal')"
    paths = {str(site.directory): "hidden"}
    confinement = {"paths": paths, "network": None, "directory": str(site.directory)}
    site.job("gather", MAIN, confinement=confinement)
    site.job("restore", MAIN, confinement=confinement)
    assert asked(site, "export") == [MAIN]
    assert [each["info"]["id"] for each in asked(site, "import")] == [MAIN]


@pytest.mark.parametrize("printed", [export(MAIN)[:-5], export(STRANGER)])
def test_a_bad_export_fails_every_time(site, printed):
    write(site.user, {"listing": json.dumps([{"id": MAIN}]), MAIN: printed})
    for _ in range(2):
        with pytest.raises(WireError, match=r"not the JSON|did not export"):
            site.job("gather", MAIN)


def test_an_import_touches_no_other_conversation_and_grants_nothing(site):
    own, foreign = {"id": PART, "messageID": MESSAGE}, {"id": "prt_x", "messageID": "msg_other"}
    rules = [{"action": "allow"}, {"action": "deny"}]
    exports = {
        MAIN: export(MAIN, own, foreign, permission=rules),
        CHILD: export(CHILD, parentID=MAIN),
        STRANGER: export(STRANGER, parentID=MAIN),
        "ses_unrelated": export("ses_unrelated"),
        "ses_disguised": export(STRANGER, parentID=MAIN),
    }
    carry(site, exports)
    write(site.user, {"listing": json.dumps([{"id": STRANGER, "parent_id": None}])})
    site.job("restore", MAIN)
    main, child = asked(site, "import")
    assert main == json.loads(export(MAIN, own, permission=rules[1:]))
    assert child["info"]["id"] == CHILD


def test_a_fork_gets_a_copy_that_shares_no_id_with_its_parent(site):
    part = {"id": PART, "messageID": MESSAGE, "text": f"ask {CHILD}"}
    for _ in range(2):
        carry(site, {MAIN: export(MAIN, part), CHILD: export(CHILD, parentID=MAIN)})
        site.job("restore", MAIN, borrowed=True)
    main, child, *repeat = asked(site, "import")
    assert repeat == [main, child]
    copy = HARNESSES["opencode"].forked_id(MAIN, site.launch["directory"])
    assert main["info"]["id"] == child["info"]["parentID"] == copy
    assert not any(each in json.dumps(repeat) for each in (MAIN, CHILD, MESSAGE, PART))
