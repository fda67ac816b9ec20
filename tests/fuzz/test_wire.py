"""Each end of the wire, given spoiled frames by the other."""

import json
from contextlib import suppress

from twisted.internet.defer import Deferred, succeed
from twisted.internet.error import ProcessDone
from twisted.internet.testing import StringTransport
from twisted.python.failure import Failure

from mjolnir.model.errors import Refusal
from mjolnir.protocol.frames import GREETING, WireError
from mjolnir.relay.jobs import run_job
from mjolnir.relay.protocol import WorkerProtocol
from mjolnir.relay.stream_reader import StreamEnded
from tests.support.memory import result_of
from tests.support.mutations import rounds, spoiled_line
from tests.support.workers import Worker, state_of

COMMANDS = [
    {"kind": "prompt", "text": "say: yes", "queue": True},
    {"kind": "mail", "text": "say: mail", "wake": False},
    {"kind": "brief", "text": "Earlier"},
    {"kind": "barrier", "purpose": "checkpoint"},
    {"kind": "hold", "purpose": "lifecycle", "park": False},
    {"kind": "limit", "purpose": "budget", "hold": {"reason": "spent"}},
    {"kind": "meter", "purpose": "quota"},
    {"kind": "release", "target": "1"},
    {"kind": "set_config", "key": "model", "value": "small"},
    {"kind": "stop_task", "task_id": "task"},
    {"kind": "clear_queue"},
    {"kind": "clear"},
]
ODD_BARRIER = {"command_id": "\ud800", "kind": "barrier", "purpose": "checkpoint"}
REQUESTS = [
    ("describe", {}),
    ("hello", {"versions": [1, 1], "session_id": "another", "epoch": 1, "after": 0}),
    ("respond", {"elicitation_id": "question", "action": "accept", "content": {"name": "x"}}),
    ("answer", {"call_id": "call", "text": "Done", "failed": False}),
    ("trim", {"through": 2}),
]
ERROR = {"code": "refused", "message": "No."}
CALL = {"id": "call", "server": "server", "tool": "tool", "arguments": {}, "ordinal": 1}
FROM_A_WORKER = [{"id": 1, "result": {}}, {"id": 2, "error": ERROR}, {"call": CALL}, {"n": 1}]
FROM_A_JOB = [{"progress": "Reading"}, {"data": 2}, {"result": {}}, {"error": ERROR}]


def test_a_worker_answers_any_line_and_goes_on(archive, tmp_path):
    worker, refused = Worker(archive, tmp_path), []
    try:
        link = worker.run()
        link.send(b'{"method": "submit", "params": %s}\n' % json.dumps(ODD_BARRIER).encode())
        link.reply()
        for number, random in enumerate(rounds(400)):
            command = {"command_id": str(number), **random.choice(COMMANDS)}
            method, params = random.choice([*REQUESTS, *[("submit", command)] * 5])
            link.send(spoiled_line(random, {"id": 1, "method": method, "params": params}))
            try:
                link.reply()
            except WireError as error:
                refused.append(error.code)
        link.submit("clear_queue")
        for key, command in state_of(link).commands.items():
            if command.kind in ("barrier", "hold", "limit", "meter"):
                link.submit("release", target=key)
        assert link.turn("say: still here")["text"] == "still here"
    finally:
        worker.clean_up()
    assert set(refused) >= {"invalid", "unknown", "refused", "stale"}


def test_the_daemon_takes_a_workers_frame_or_hangs_up():
    def store(records):
        assert all(isinstance(record["n"], int) for record in records)
        return succeed(None)

    def take_call(call):
        assert {key: type(call[key]) for key in CALL} == {k: type(v) for k, v in CALL.items()}

    async def attach(protocol):
        assert isinstance((await protocol.greet("hello", {}))["ordinal"], int)
        replies.extend(protocol.request("submit", {}) for _ in range(2))
        await protocol.follow(store, take_call)

    for random in rounds(1000):
        protocol, replies = WorkerProtocol(), []
        protocol.makeConnection(StringTransport())
        attached = Deferred.fromCoroutine(attach(protocol))
        greeting = random.choice([{"result": {"ordinal": 0}}] * 9 + [{"error": ERROR}])
        for frame in ({"id": 0, **greeting}, *random.choices(FROM_A_WORKER, k=3)):
            protocol.dataReceived(spoiled_line(random, frame))
        protocol.connectionLost()
        protocol.close()
        for work in (attached, *replies):
            with suppress(Refusal, StreamEnded):
                assert isinstance(result_of(work), dict)


class Pipes(StringTransport):
    def closeStdin(self):
        pass

    def unregisterProducer(self):
        pass


def test_a_job_ends_in_a_result_or_a_refusal_whatever_it_writes():
    async def spawn(name, process):
        process.makeConnection(Pipes())
        process.outReceived(GREETING + b"\n" + output)
        process.processEnded(Failure(ProcessDone(0)))

    results = 0
    for random in rounds(1000):
        output = b"".join(spoiled_line(random, each) for each in random.choices(FROM_A_JOB, k=3))
        with suppress(Refusal):
            results += isinstance(result_of(run_job(spawn, "diff", {}, sink=succeed)), dict)
    assert results
