"""Times `select_destinations` of the stock manager and of billet's, in turns. timing.ts runs it.

It is a scheduler process of its own, on the cloud's databases and its Placement. Each call boots one m1.small
with two alternates, and includes the claim.
"""

import nova.monkey_patch  # noqa: F401

from parts import child  # isort: split

import json
import os
import statistics
import threading
import time
import uuid
from pathlib import Path

import requests
import rows
from nova import config, context, objects
from nova.conf import CONF
from nova.scheduler import manager

site, job = child.site, json.loads(os.environ["JOB"])
objects.register_all()
config.parse_args(["nova", "--config-dir", str(site.path("etc/nova"))], default_config_files=[])

from billet_nova.manager import SchedulerManager  # noqa: E402

CONF.set_override("service_down_time", 86400)  # A row sends no heartbeats.
CONF.set_override("track_instance_changes", False, "filter_scheduler")  # `main` fills that cache.
for option, value in {"mode": "decide", "url": [job["billet"]], "timeout": 30, "token_file": None}.items():
    CONF.set_override(option, value, "billet")
admin = context.get_admin_context()


def cpu_ms(pid: int | str) -> float:
    """Of all its threads, from the kernel's count in nanoseconds."""
    return (
        sum(int(each.read_text().split()[0]) for each in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e6
    )


def boot(scheduler: manager.SchedulerManager, flavor: objects.Flavor) -> dict[str, float]:
    server = str(uuid.uuid4())
    unset = """numa_topology pci_requests availability_zone instance_group ignore_hosts force_hosts
        force_nodes requested_destination retry""".split()
    spec = objects.RequestSpec(
        admin,
        instance_uuid=server,
        flavor=flavor,
        image=objects.ImageMeta.from_dict({"id": str(uuid.uuid4()), "disk_format": "qcow2"}),
        project_id="timing",
        user_id="timing",
        num_instances=1,
        scheduler_hints={},
        limits=objects.SchedulerLimits(),
        requested_resources=[],
        is_bfv=False,
        **dict.fromkeys(unset),
    )
    pids = {
        "scheduler": "self",
        "placement": site.path("state/placement.pid").read_text(),
        "billet": job["pid"],
    }
    threads, before = set(threading.enumerate()), {name: cpu_ms(pid) for name, pid in pids.items()}
    start = time.perf_counter()
    [hosts] = scheduler.select_destinations(
        admin, spec_obj=spec, instance_uuids=[server], return_objects=True, return_alternates=True
    )
    wall = (time.perf_counter() - start) * 1000
    assert len(hosts) == 3, hosts
    # Nobody waits for the report to billet, but its CPU counts.
    for thread in set(threading.enumerate()) - threads:
        if "_report" in thread.name:
            thread.join()
    cpu = {f"{name}_cpu": cpu_ms(pid) - before[name] for name, pid in pids.items()}
    return {"wall": wall, "cpu": sum(cpu.values())} | cpu


def main() -> None:
    flavor = objects.Flavor.get_by_name(admin, "m1.small")
    ways = {"stock": manager.SchedulerManager(), "billet": SchedulerManager()}
    count = site.hosts + site.numa_hosts
    for size in job["sizes"]:
        hosts, count = rows.add_hosts(site, count, size), size
        with requests.Session() as session:
            session.trust_env = False
            session.post(f"{job['billet']}/v1/apply", json={"fleet": {"hosts": hosts}}).raise_for_status()
        for scheduler in ways.values():
            # As running computes would have it. Otherwise the stock path makes a query for each host.
            known = {host["service"]: {"instances": {}, "updated": True} for host in hosts}
            scheduler.host_manager._instance_info |= known
            boot(scheduler, flavor)  # To warm up.
        rounds = [{way: boot(each, flavor) for way, each in ways.items()} for _ in range(job["rounds"])]
        for way in ways:
            medians = {
                key: round(statistics.median(r[way][key] for r in rounds), 1) for key in rounds[0][way]
            }
            os.write(child.parent, f"{json.dumps({'hosts': size, 'way': way} | medians)}\n".encode())


main()
