"""Tells billet what no API gives of the hosts: their cells, NUMA layouts, devices and metrics."""

from typing import Any

from nova import context as nova_context
from nova import objects
from oslo_log import log

from .client import Client, Json
from .fields import plain

LOG = log.getLogger(__name__)

PAGE = 100


def describe_cell(client: Client, context: Any, cell: Any) -> None:
    with nova_context.target_cell(context, cell) as cell_context:
        marker = None
        while nodes := objects.ComputeNodeList.get_by_pagination(cell_context, limit=PAGE, marker=marker):
            described = [_describe(cell_context, node) for node in nodes]
            for problem in client.post("hosts", {"cell": cell.uuid, "nodes": described})["problems"]:
                LOG.warning("billet did not take a description: %s", problem)
            marker = nodes[-1].id


def _describe(context: Any, node: Any) -> Json:
    more = {"metrics": objects.MonitorMetricList.from_json(node.metrics)}
    if node.numa_topology:
        more["numa_topology"] = objects.NUMATopology.obj_from_db_obj(node.numa_topology)
    # The pools have only the free devices, and no addresses.
    if node.pci_device_pools:
        more["devices"] = objects.PciDeviceList.get_by_compute_node(context, node.id)
    return {**plain(node), **plain(more)}
