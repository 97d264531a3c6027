"""One pass through Nova's own `select_destinations`, and the two parts of Nova that it narrows."""

from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from nova import context as nova_context
from nova import objects
from nova.scheduler import host_manager

from .client import Json


@dataclass
class Attempt:
    # billet's hosts, as their providers' UUIDs. There are none if Nova is to choose.
    proposed: list[str] = field(default_factory=list)  # One for each instance.
    alternates: list[str] = field(default_factory=list)
    has_asked_placement: bool = False

    # What Nova saw and did.
    loads: dict[str, Json] = field(default_factory=dict)
    weighed: list[Any] = field(default_factory=list)
    placed: list[Json] = field(default_factory=list)
    has_claimed: bool = False
    has_crashed: bool = False  # It raised something other than NoValidHost.


# Requests share a manager, each on its own thread or greenlet.
CURRENT: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


class NarrowedPlacement:
    """Nova's client of Placement, asking only about billet's hosts."""

    def __init__(self, client: Any, attempt: Attempt):
        self._client, self._attempt = client, attempt

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def get_allocation_candidates(self, context: Any, resources: Any) -> tuple[list[Json], Json, Any]:
        candidates: list[Json] = []
        summaries: Json = {}
        version = None
        # Nova asks again for a pinned guest, about hosts that have no PCPU. billet proposes none of those.
        if not self._attempt.has_asked_placement:
            self._attempt.has_asked_placement = True
            for provider in dict.fromkeys(self._attempt.proposed + self._attempt.alternates):
                resources.get_request_group(None).in_tree = provider  # It takes one tree at a time.
                found = self._client.get_allocation_candidates(context, resources)
                if found and found[0]:
                    candidates += found[0]
                    summaries |= found[1]
                    version = found[2]
        return candidates, summaries, version


class HostManager(host_manager.HostManager):
    def get_weighed_hosts(self, hosts: Any, spec_obj: Any) -> Any:
        weighed = super().get_weighed_hosts(hosts, spec_obj)
        if attempt := CURRENT.get():
            attempt.weighed = weighed
        return weighed

    def _get_computes_for_cells(self, context: Any, cells: Any, compute_uuids: Any) -> Any:
        """Nova reads every compute service for each request, however few hosts it asks about."""
        attempt = CURRENT.get()
        if not (attempt and attempt.proposed):
            return super()._get_computes_for_cells(context, cells, compute_uuids)

        def read(cell_context: Any) -> tuple[Any, Json]:
            nodes = objects.ComputeNodeList.get_all_by_uuids(cell_context, compute_uuids)
            hosts = {node.host for node in nodes}
            return nodes, {host: objects.Service.get_by_compute_host(cell_context, host) for host in hosts}

        nodes: Json = {}
        services: Json = {}
        results = nova_context.scatter_gather_cells(context, cells, nova_context.CELL_TIMEOUT, read)
        for cell, result in results.items():
            if not nova_context.is_cell_failure_sentinel(result):
                nodes[cell] = result[0]
                services |= result[1]
        return nodes, services
