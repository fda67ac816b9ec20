"""Wiring for the wiki."""

import os
from collections.abc import Callable, Sequence

from attrs import frozen
from twisted.python.threadpool import ThreadPool

from mjolnir.api.control.wiki import WikiResource
from mjolnir.daemon.running import Startable
from mjolnir.daemon.storage import Threads
from mjolnir.daemon.wiring.part import Part, agent_homes
from mjolnir.monitor.adapters import ADAPTERS
from mjolnir.monitor.adapters.base import Adapter, TranscriptFile
from mjolnir.monitor.interfaces import Grants
from mjolnir.sessions.foundation import Foundation
from mjolnir.sessions.service import Sessions
from mjolnir.targets.machine import LocalMachine
from mjolnir.wiki.archiving import Archiver
from mjolnir.wiki.forgetting import Forgetting
from mjolnir.wiki.index import Index
from mjolnir.wiki.managed import Indexing, ManagedConversations
from mjolnir.wiki.restoring import Restorer
from mjolnir.wiki.service import Wiki
from mjolnir.wiki.updater import IndexUpdater
from mjolnir.wiki.watched import Homes, WatchedConversations

_FILE = "mjolnir-wiki.sqlite3"


@frozen
class WikiPart(Part):
    wiki: Wiki
    # The monitor calls it with each transcript that changes.
    notice: Callable[[Adapter, TranscriptFile], object]
    storage: Startable


def index_file(foundation: Foundation) -> str:
    directory = foundation.environ.get("SESSIONWIKI_DATA") or foundation.locations.data_dir
    return os.path.abspath(os.path.join(directory, _FILE))


def wire_wiki(
    foundation: Foundation,
    sessions: Sessions,
    grants: Grants,
    is_managed: Callable[[str], bool],
) -> WikiPart:
    reactor, database, environ = foundation.reactor, foundation.database, foundation.environ
    locations, configuration = foundation.locations, foundation.configuration
    feed, registry = sessions.feed, sessions.registry

    writer, readers = ThreadPool(0, 1, "wiki-writer"), ThreadPool(0, 2, "wiki-reader")
    index = Index(index_file(foundation), Threads(reactor, writer), Threads(reactor, readers))

    managed = ManagedConversations(database, feed, index)
    homes = Homes(agent_homes(foundation), list(ADAPTERS.values()), locations.data_dir, is_managed)
    watched = WatchedConversations(
        reactor, foundation.in_thread, LocalMachine(reactor, environ), index, grants, homes
    )
    of_managed = IndexUpdater(reactor, managed, feed.changed)
    of_watched = IndexUpdater(reactor, watched, watched.changed)
    grants.subscribe(watched.consent_changed)
    grants.subscribe(of_watched.top_up)
    sessions.extensions.add(
        Indexing(database, registry, sessions.lifecycle.work, managed, of_managed)
    )

    wiki = Wiki(reactor, index, [of_managed, of_watched])
    archiver = Archiver(
        reactor, database, configuration, feed, registry, sessions.lifecycle.runner, managed
    )
    restorer = Restorer(wiki, configuration, sessions.starting.creator)
    forgetting = Forgetting(database, index, sessions.temporary_files, locations.log_file)
    return WikiPart(
        wiki,
        watched.notice,
        _Storage(index, [writer, readers]),
        control=[WikiResource(wiki, restorer, sessions.starting.repeated_requests, forgetting)],
        services=[of_managed, of_watched, archiver],
    )


@frozen
class _Storage:
    index: Index
    pools: Sequence[ThreadPool]

    def start(self) -> None:
        for pool in self.pools:
            pool.start()

    async def stop(self) -> None:
        for pool in self.pools:
            pool.stop()
        self.index.close()
