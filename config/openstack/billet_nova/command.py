"""`billet-nova-scheduler`: `nova-scheduler`, with the same flags and files, and another manager."""

# First, since it patches the standard library for Nova's kind of threads.
from nova.cmd import scheduler

from nova import service  # isort: skip


def main() -> None:
    service.SERVICE_MANAGERS["nova-scheduler"] = "billet_nova.manager.SchedulerManager"
    scheduler.main()
