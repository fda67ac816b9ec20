"""The agents that the monitor can watch."""

from collections.abc import Mapping

from mjolnir.monitor.adapters.base import Adapter

_ALL: tuple[Adapter, ...] = ()

ADAPTERS: Mapping[str, Adapter] = {adapter.name: adapter for adapter in _ALL}
