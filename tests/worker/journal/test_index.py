from mjolnir.worker.journal.index import digest


def test_a_stored_digest_still_matches_whatever_the_order_of_keys():
    assert digest({"text": "é", "kind": "prompt"}) == "3204e542925d2b9aa73599be0c7a8e5b"
