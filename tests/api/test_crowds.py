from tests.api.in_memory import site_of
from tests.support.memory import Journal, result_of
from tests.web.wire import Client


def test_many_streams_share_a_rate_of_delivery_and_miss_nothing(memory):
    session, site, journal = memory.add_session(), site_of(memory), Journal()
    clients = [Client(site).send("GET", "/events") for _ in range(100)]
    deliveries = 0
    for number in range(40):
        sizes = [len(client.value()) for client in clients]
        result_of(session.store([*journal.begun(str(number)), journal.ended(str(number))]))
        memory.clock.advance(0.05)
        deliveries += sum(len(c.value()) > size for c, size in zip(clients, sizes, strict=True))
    assert 200 <= deliveries <= 500

    memory.clock.advance(1)
    assert {client.value().count(b"event: turn_ended") for client in clients} == {40}
    for client in clients:
        client.drop()
