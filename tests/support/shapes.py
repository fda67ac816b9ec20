"""Replies as `mj` and the dashboard read them."""

import json

from mjolnir.client.json_object import read


def shaped(value):
    return read(json.dumps(value).encode(), object)
