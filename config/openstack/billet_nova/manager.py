"""Nova's scheduler, asking billet first.

Every decision goes through Nova's own `select_destinations`, with its Placement query, filters and claim.
When billet decides, that sees only billet's few hosts, in billet's order. If anything goes wrong before a
claim is made, it runs again on the whole fleet, as it would without billet.
"""

from typing import Any

import oslo_messaging
from nova.conf import CONF
from nova.scheduler import manager, utils
from nova.scheduler.client import report
from oslo_log import log
from oslo_service import periodic_task

from .attempt import CURRENT, Attempt, HostManager, NarrowedPlacement
from .client import Client, Fallback, Json
from .fields import plain
from .hosts import describe_cell
from .options import BILLET, current_mode

LOG = log.getLogger(__name__)

# Of one request's instances. Each comparison carries the weight of every candidate.
MOST_COMPARED = 10

# How `select_destinations` raises NoValidHost.
NoValidHost = oslo_messaging.ExpectedException


class SchedulerManager(manager.SchedulerManager):
    def __init__(self, *args: Any, **kwargs: Any):
        super().__init__(*args, **kwargs)
        self.host_manager.__class__ = HostManager  # Nova has no hook for it, and it is slow to make twice.
        self._billet = Client()
        LOG.info("billet's mode is %s", current_mode())

    def select_destinations(self, context: Any, **arguments: Any) -> Any:
        spec, instances, mode = arguments.get("spec_obj"), arguments.get("instance_uuids"), current_mode()
        # A rebuild only asks whether its own host will do.
        if mode == "off" or spec is None or not instances or utils.request_is_rebuild(spec):
            return super().select_destinations(context, **arguments)

        request: Json = {"instances": instances, "hold_ms": BILLET.hold_time * 1000}
        attempt, fallback = Attempt(), None
        try:
            try:
                request["spec"] = plain(spec)
                if mode == "decide":
                    attempt = self._propose(request, spec, arguments)
                    # Nova changes the spec as it goes, and the stock path may yet need it.
                    return self._attempt(attempt, context, arguments | {"spec_obj": spec.obj_clone()})
            except Exception as error:
                # Nova undoes its claims only before NoValidHost. To claim again would double them.
                if attempt.has_claimed and attempt.has_crashed:
                    raise
                fallback = _as_fallback(error)
                LOG.warning("Scheduling without billet (%s): %s", fallback.reason, fallback)
            attempt = Attempt()
            return self._attempt(attempt, context, arguments)
        finally:
            self._report(mode, request, attempt, fallback)

    def _propose(self, request: Json, spec: Any, arguments: Json) -> Attempt:
        alternates = CONF.scheduler.max_attempts - 1 if arguments.get("return_alternates") else 0
        answer = self._billet.post("select", request | {"alternates": alternates}, BILLET.timeout)
        if "refusal" not in answer:
            return Attempt(answer["providers"], answer["alternates"])
        # Only billet knows of the group's members that are still on their way to a host.
        if spec.instance_group:
            spec.ignore_hosts = (spec.ignore_hosts or []) + answer["ignore_hosts"]
            spec.instance_group.hosts += answer["group_hosts"]
        raise Fallback("refused", answer["refusal"])

    def _attempt(self, attempt: Attempt, context: Any, arguments: Json) -> Any:
        token = CURRENT.set(attempt)
        try:
            return super().select_destinations(context, **arguments)
        except Exception as error:
            attempt.placed.clear()
            attempt.has_crashed = not isinstance(error, NoValidHost)
            raise
        finally:
            CURRENT.reset(token)

    def _report(self, mode: str, request: Json, attempt: Attempt, fallback: Fallback | None) -> None:
        if mode == "shadow" and attempt.has_crashed:
            return  # There is no answer to compare with.
        outcome: Json = {"mode": mode, "placed": attempt.placed, "loads": attempt.loads}
        if fallback:
            is_shared = fallback.reason == "refused" and not attempt.placed
            outcome["fallback"] = {
                "reason": "no_valid_host" if is_shared else fallback.reason,
                "why": str(fallback),
            }
        self._billet.report(request | outcome)

    @periodic_task.periodic_task(spacing=BILLET.report_interval, run_immediately=True)
    def _describe_hosts(self, context: Any) -> None:
        if current_mode() == "off":
            return
        try:
            for cell in self.host_manager.enabled_cells:
                describe_cell(self._billet, context, cell)
        except Fallback as failure:
            LOG.warning("The hosts were not described to billet: %s", failure)

    # The rest is called from inside Nova's `select_destinations`.

    @property
    def placement_client(self) -> Any:
        client, attempt = report.report_client_singleton(), CURRENT.get()
        return NarrowedPlacement(client, attempt) if attempt and attempt.proposed else client

    @placement_client.setter
    def placement_client(self, _: Any) -> None:
        """Older releases assign that same singleton."""

    def _get_all_host_states(self, context: Any, spec_obj: Any, provider_summaries: Any) -> Any:
        hosts = list(super()._get_all_host_states(context, spec_obj, provider_summaries))
        if attempt := CURRENT.get():
            for host in hosts:
                load = {"io_workload": host.num_io_ops, "failed_builds": host.failed_builds}
                attempt.loads[host.nodename] = load
        return iter(hosts)

    def _get_sorted_hosts(self, spec_obj: Any, host_states: Any, index: int) -> Any:
        attempt = CURRENT.get()
        if not (attempt and attempt.proposed):
            return super()._get_sorted_hosts(spec_obj, host_states, index)
        # This instance's host, then the alternates, then the other instances' hosts.
        order = [attempt.proposed[index], *attempt.alternates, *attempt.proposed]
        passed = self.host_manager.get_filtered_hosts(host_states, spec_obj, index) or []
        return sorted((host for host in passed if host.uuid in order), key=lambda h: order.index(h.uuid))

    def _consume_selected_host(self, selected_host: Any, spec_obj: Any, instance_uuid: Any = None) -> None:
        attempt = CURRENT.get() or Attempt()
        attempt.has_claimed = True
        super()._consume_selected_host(selected_host, spec_obj, instance_uuid=instance_uuid)
        placed = {"instance": instance_uuid, "node": selected_host.nodename}
        if selected_host.numa_topology:
            placed["numa_topology"] = plain(spec_obj.numa_topology)  # Nova has just fitted it to the host.
        if current_mode() == "shadow" and len(attempt.placed) < MOST_COMPARED:
            placed["weights"] = {each.obj.nodename: each.weight for each in attempt.weighed}
        attempt.placed.append(placed)


def _as_fallback(error: Exception) -> Fallback:
    if isinstance(error, Fallback):
        return error
    if isinstance(error, NoValidHost):
        return Fallback("rejected", "Placement or Nova's filters turned down billet's hosts")
    LOG.exception("The path through billet failed")
    return Fallback("error", repr(error))
