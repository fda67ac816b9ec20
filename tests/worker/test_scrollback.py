from mjolnir.worker.tunnel.scrollback import KEPT_BYTES, Scrollback


def test_it_keeps_whole_lines_of_the_end_and_a_late_client_skips_ahead():
    scrollback, line = Scrollback(), "é".encode() * 499 + b"\r\n"
    scrollback.add(line * 2000)
    assert scrollback.replay() == scrollback.after(0) == line * (KEPT_BYTES // len(line))
    place = scrollback.end
    assert scrollback.after(place) == b""
    scrollback.add(b"more")
    assert scrollback.after(place) == b"more"


def test_a_replay_asks_the_client_nothing():
    scrollback = Scrollback()
    scrollback.add(b"\x1b[31ma\x1b[6n\x1b[>c\x1b]11;?\x07\x1b[?2026$p\x1b]52;c;eA==\x1b\\b\x1b[2 q")
    assert scrollback.replay() == b"\x1b[31mab\x1b[2 q"
