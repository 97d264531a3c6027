"""Adds hosts that are only rows in Nova's and Placement's databases, as copies of the cloud's plain hosts."""

import sqlite3
import uuid

from parts.site import Site


def add_hosts(site: Site, first: int, last: int) -> list[dict]:
    """Gives them as billet's fleet has them."""
    cell, api, placement = databases = [
        sqlite3.connect(site.path(f"state/{name}.sqlite"), timeout=60)
        for name in ("nova_cell1", "nova_api", "placement")
    ]
    for each in databases:
        each.row_factory = sqlite3.Row
    hosts = []
    for number in range(first, last):
        model, name, provider = f"cn{number % site.hosts + 1}", f"row{number}", str(uuid.uuid4())
        node = f"{name}.cloud.test"
        copy(cell, "services", {"host": model}, host=name, uuid=str(uuid.uuid4()))
        copy(cell, "compute_nodes", {"host": model}, host=name, hypervisor_hostname=node, uuid=provider)
        copy(api, "host_mappings", {"host": model}, host=name)

        [old] = select(placement, "resource_providers", {"name": f"{model}.cloud.test"})
        new = copy(placement, "resource_providers", {"id": old["id"]}, name=node, uuid=provider)
        placement.execute("UPDATE resource_providers SET root_provider_id = id WHERE id = ?", [new])
        for table in ("inventories", "resource_provider_traits"):
            copy(placement, table, {"resource_provider_id": old["id"]}, resource_provider_id=new)
        hosts.append(
            {"name": node, "service": name, "uuid": provider, "inventory": inventory(placement, new)}
        )
    for each in databases:
        each.commit()
        each.close()
    return hosts


def select(database: sqlite3.Connection, table: str, where: dict) -> list[sqlite3.Row]:
    [(column, value)] = where.items()
    return database.execute(f"SELECT * FROM {table} WHERE {column} = ?", [value]).fetchall()


def copy(database: sqlite3.Connection, table: str, where: dict, **changes: object) -> int:
    """Gives the id of the last copy."""
    for old in select(database, table, where):
        row = {column: old[column] for column in old.keys() if column != "id"} | changes
        columns, marks = ", ".join(f'"{column}"' for column in row), ", ".join("?" * len(row))
        made = database.execute(f"INSERT INTO {table} ({columns}) VALUES ({marks})", list(row.values()))
    return made.lastrowid


def inventory(placement: sqlite3.Connection, provider: int) -> dict:
    found = {}
    for row in select(placement, "inventories", {"resource_provider_id": provider}):
        [kind] = select(placement, "resource_classes", {"id": row["resource_class_id"]})
        found[kind["name"]] = {key: row[key] for key in ("total", "reserved", "allocation_ratio", "max_unit")}
    return found
