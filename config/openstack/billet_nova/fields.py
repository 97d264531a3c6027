"""What billet is told of Nova's objects. It does all the translating; this only picks fields."""

from typing import Any

# By class. Nothing else leaves Nova: a cell, for one, also holds its database's password.
FIELDS = {
    "RequestSpec": """flavor image project_id availability_zone is_bfv instance_group scheduler_hints
        ignore_hosts force_hosts force_nodes requested_destination""",
    "Flavor": "name vcpus memory_mb root_gb ephemeral_gb swap extra_specs",
    "ImageMeta": "id disk_format properties",
    "InstanceGroup": "uuid policy _rules",
    "Destination": "host node cell allow_cross_cell_move",
    "CellMapping": "uuid",
    "InstanceNUMATopology": "cells",
    "InstanceNUMACell": "id memory pagesize cpu_pinning_raw cpuset_reserved",
    "ComputeNode": """hypervisor_hostname uuid host_ip hypervisor_type hypervisor_version cpu_info
        supported_hv_specs stats""",
    "HVSpec": "arch hv_type vm_mode",
    "MonitorMetric": "name value",
    "NUMATopology": "cells",
    "NUMACell": "id memory socket cpuset pcpuset siblings mempages",
    "NUMAPagesTopology": "size_kb total reserved",
    "PciDevice": "address vendor_id product_id dev_type numa_node status instance_uuid",
}
WHOLE = "ImageMetaProps"


def plain(value: Any) -> Any:
    """The value as JSON can hold it. A field that is not set is left out, and never loaded."""
    if isinstance(value, dict):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(each) for each in value]
    if value is None or isinstance(value, str | int | float):
        return value
    if not hasattr(value, "obj_name"):
        return str(value)  # Such as an IP address.
    if "objects" in value.fields:
        return plain(value.objects)
    names = value.fields if value.obj_name() == WHOLE else FIELDS[value.obj_name()].split()
    return {name: plain(getattr(value, name)) for name in names if value.obj_attr_is_set(name)}
