import math

import pytest

from mjolnir.config import Target
from mjolnir.model.errors import Conflict, Invalid
from mjolnir.targets.containers.sizes import admit, choose_size, configured_size
from mjolnir.targets.site import Size

GIB = 2**30
HOST = Size(8, 16 * GIB)
UNSET = (None, None)


def size(cpus, gib):
    return Size(cpus, int(gib * GIB))


@pytest.mark.parametrize("text", ["6g", "6G", "6GB", "6Gi", "6GiB", "6144m", "6.0g", str(6 * GIB)])
def test_memory_is_read_as_people_write_it(text):
    assert configured_size(Target("a", "podman", cpus="2.5", memory=text)) == (2.5, 6 * GIB)


@pytest.mark.parametrize(
    ("key", "text"), [("cpus", "nan"), ("cpus", "two"), ("memory", "g"), ("memory", "9" * 400)]
)
def test_an_unreadable_size_is_refused_by_its_key(key, text):
    with pytest.raises(Invalid, match=f"targets.a.{key}"):
        configured_size(Target("a", "podman", **{key: text}))


def test_the_request_beats_the_last_choice_which_beats_the_target_and_the_default():
    assert choose_size(None, None, UNSET, None, None) == size(4, 8)
    assert choose_size(None, None, (3, None), None, HOST) == size(3, 8)
    assert choose_size(None, None, (3, None), size(6, 12), HOST) == size(6, 12)
    assert choose_size(2, None, UNSET, size(6, 12), HOST) == size(2, 12)
    assert choose_size(0, 99 * GIB, UNSET, None, HOST) == size(0, 99)


@pytest.mark.parametrize("host", [size(2, 23), size(1, 1.9), size(16, 7.6)])
@pytest.mark.parametrize("remembered", [None, size(32, 64)])
def test_a_size_that_nobody_asked_for_fits_any_host(host, remembered):
    assert admit(choose_size(None, None, UNSET, remembered, host), "podman", host, []) is None


@pytest.mark.parametrize(
    "asked", [size(1.9, 4), size(2, 3.9), size(9, 4), size(2, 17), size(math.nan, 4), size(-1, 4)]
)
def test_a_size_below_the_least_or_above_the_host_is_invalid(asked):
    with pytest.raises(Invalid):
        admit(asked, "docker", HOST, [])


@pytest.mark.parametrize("kind", ["podman", "docker"])
def test_overcommit_is_admitted_with_a_warning(kind):
    assert admit(size(4, 8), kind, HOST, [size(4, 8), None]) is None
    assert admit(size(4, 8), kind, None, []) is None
    assert "10 CPUs of its 8" in admit(size(6, 8), kind, HOST, [size(4, 8)])
    assert "20 GiB of its 16 GiB" in admit(size(4, 12), kind, HOST, [size(4, 8)])


def test_apple_overcommits_processors_but_never_memory():
    assert "12 CPUs" in admit(size(8, 8), "apple-container", HOST, [size(4, 8)])
    for capacity, in_use in [(HOST, [size(2, 9)]), (None, []), (HOST, [None])]:
        with pytest.raises(Conflict, match="never give memory back"):
            admit(size(2, 8), "apple-container", capacity, in_use)
