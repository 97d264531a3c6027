"""Checks that a release of Nova has what this package relies on, much of which Nova keeps private.

    python3 -m billet_nova.contract [FOLDER]

FOLDER is the `nova` package of a checkout; by default, the one that is installed. It is read, not imported.
"""

import argparse
import ast
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path

from .fields import FIELDS

# By file, then by definition, the code that it must contain. Signatures are given without their defaults.
RELIED_ON = {
    "cmd/scheduler.py": {"main": ["service.Service.create(binary='nova-scheduler'"]},
    "service.py": {"Service.create": ["SERVICE_MANAGERS.get(binary)"]},
    "scheduler/manager.py": {
        "SchedulerManager": ["report.report_client_singleton()", "host_manager.HostManager()"],
        "SchedulerManager.select_destinations": [
            "@messaging.expected_exceptions(exception.NoValidHost)",
            "spec_obj, instance_uuids, return_objects, return_alternates",
            "self.placement_client.get_allocation_candidates(context, resources)",
        ],
        "SchedulerManager._schedule": [
            "self._get_all_host_states(",
            "self._get_sorted_hosts(spec_obj, hosts, num)",
            "self._consume_selected_host(claimed_host, spec_obj, instance_uuid=instance_uuid)",
        ],
        "SchedulerManager._ensure_sufficient_hosts": ["self._cleanup_allocations("],
        "SchedulerManager._get_all_host_states": ["(self, context, spec_obj, provider_summaries)"],
        "SchedulerManager._get_sorted_hosts": [
            "(self, spec_obj, host_states, index)",
            "self.host_manager.get_filtered_hosts(host_states, spec_obj, index)",
            "self.host_manager.get_weighed_hosts(",
        ],
        "SchedulerManager._consume_selected_host": ["(selected_host, spec_obj, instance_uuid)"],
    },
    "scheduler/host_manager.py": {
        "HostState.__init__": [
            f"self.{name} =" for name in "nodename uuid numa_topology num_io_ops failed_builds".split()
        ],
        "HostState._locked_consume_from_request": ["spec_obj.numa_topology = "],
        "HostManager.refresh_cells_caches": ["self.enabled_cells ="],
        "HostManager.get_weighed_hosts": ["(self, hosts, spec_obj)"],
        "HostManager.get_host_states_by_uuids": ["self._get_computes_for_cells("],
        "HostManager._get_computes_for_cells": [
            "(self, context, cells, compute_uuids)",
            "return (compute_nodes, services)",
        ],
    },
    "scheduler/utils.py": {
        "request_is_rebuild": ["(spec_obj)"],
        "resources_from_request_spec": ["res_req.get_request_group(None)", "grp.in_tree ="],
    },
    "scheduler/client/report.py": {
        "SchedulerReportClient.get_allocation_candidates": [
            "(self, context, resources)",
            "return (data['allocation_requests'], data['provider_summaries'], version)",
        ],
    },
    "context.py": {
        "scatter_gather_cells": ["(context, cell_mappings, timeout, fn,"],
        "is_cell_failure_sentinel": ["(record)"],
        "target_cell": ["(context, cell_mapping)"],
    },
    "objects/compute_node.py": {
        "ComputeNode": ["'numa_topology':", "'metrics':", "'pci_device_pools':"],
        "ComputeNodeList.get_all_by_uuids": ["(cls, context, compute_uuids)"],
        "ComputeNodeList.get_by_pagination": ["(cls, context, limit, marker)"],
    },
    "objects/monitor_metric.py": {"MonitorMetricList.from_json": ["(cls, metrics)"]},
    "objects/numa.py": {"NUMATopology.obj_from_db_obj": ["(cls, db_obj)"]},
    "objects/pci_device.py": {"PciDeviceList.get_by_compute_node": ["(cls, context, node_id)"]},
    "objects/service.py": {"Service.get_by_compute_host": ["(cls, context, host"]},
}


def definitions(path: Path) -> dict[str, str]:
    """The code of a file's functions, classes and methods, in one layout."""
    tree = ast.parse(path.read_bytes() if path.is_file() else "")
    for node in ast.walk(tree):
        if isinstance(node, ast.arguments):
            node.defaults = []
        elif isinstance(node, ast.arg):
            node.annotation = None
    found = {}
    for top in tree.body:
        if isinstance(top, ast.ClassDef | ast.FunctionDef):
            found[top.name] = ast.unparse(top)
            methods = [each for each in top.body if isinstance(each, ast.FunctionDef)]
            found |= {f"{top.name}.{each.name}": ast.unparse(each) for each in methods}
    return found


def problems(nova: Path) -> Iterator[str]:
    for file, wanted in RELIED_ON.items():
        found = definitions(nova / file)
        for name, pieces in wanted.items():
            if name not in found:
                yield f"{file} has no {name}"
            else:
                yield from (f"{name} lacks `{piece}`" for piece in pieces if piece not in found[name])

    classes = {name: code for path in nova.glob("objects/*.py") for name, code in definitions(path).items()}
    for name, fields in FIELDS.items():
        missing = [field for field in fields.split() if f"'{field}': " not in classes.get(name, "")]
        yield from (f"{name} has no field {field}" for field in missing)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?")
    installed = importlib.util.find_spec("nova")
    nova = parser.parse_args().folder or (installed and installed.origin and Path(installed.origin).parent)
    if not nova:
        parser.error(f"{sys.executable} has no Nova; run this where nova-scheduler runs, or name a folder")
    if not (nova / "scheduler").is_dir():
        parser.error(f"{nova} is not Nova's package: it has no folder `scheduler`")
    if found := list(problems(nova)):
        sys.exit("\n".join([f"The Nova in {nova} differs from what billet_nova relies on:", *found]))
    print(f"The Nova in {nova} has all that billet_nova relies on.")


if __name__ == "__main__":
    main()
