from hypothesis import given
from hypothesis import strategies as st

from mjolnir.protocol.lines import LineSplitter


@given(st.lists(st.text("a\n", max_size=9).map(str.encode)))
def test_lines_do_not_depend_on_how_the_bytes_arrive(reads):
    splitter = LineSplitter(4)
    found = [line for data in [*reads, b"\n"] for line in splitter.feed(data)]
    assert found == [line if len(line) <= 4 else None for line in b"".join(reads).split(b"\n")]
