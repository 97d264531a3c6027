// Holds what an engine lists against sums made afresh from its allocations.
import assert from 'node:assert/strict';
import { cpusetOf, cpusHeldBy, cpusIn } from '../support/reference/cpus.js';
import { capacityOf, devicesHeldBy, nodeUseOf, poolsOf, usedOf } from '../support/reference/usage.js';

/** A moving guest has two. */
export function placementsOn({ name }, allocations) {
  const all = allocations.flatMap((each) => (each.move ? [each, each.move.placement] : [each]));
  return all.filter(({ host }) => host === name);
}

const hasRepeats = (items) => new Set(items).size < items.length;

/** The host counts as used exactly what its guests hold, and is flagged if and only if two hold one thing. */
export function assertAddsUp(host, placements) {
  const resources = new Set(
    [host.inventory, ...placements.map((each) => each.resources)].flatMap(Object.keys),
  );
  const devices = placements.flatMap(devicesHeldBy);
  const expected = {
    instances: placements.length,
    builds_in_flight: (host.stats?.io_workload ?? 0) + placements.filter((each) => each.expires_at).length,
    resources: Object.fromEntries(
      [...resources].map((name) => [
        name,
        { capacity: capacityOf(host, name), used: usedOf(placements, name) },
      ]),
    ),
    ...(host.devices && { devices: devicesHeldBy(host).filter((address) => devices.includes(address)) }),
    ...(host.numa && { numa: host.numa.map((node) => listedNode(node, nodeUseOf(node, placements))) }),
  };
  assert.deepEqual({ [host.name]: host.use }, { [host.name]: expected });

  const isFlagged = (flag) => host.flags.includes(flag);
  assert.equal(
    isFlagged('pin_clash'),
    hasRepeats(placements.flatMap(cpusHeldBy)),
    `pin_clash on ${host.name}`,
  );
  assert.equal(isFlagged('device_clash'), hasRepeats(devices), `device_clash on ${host.name}`);
  if (Object.values(expected.resources).some(({ used, capacity }) => used > capacity)) {
    assert.ok(isFlagged('overfilled'), `overfilled on ${host.name}`);
  }
}

function listedNode(node, use) {
  return {
    id: node.id,
    memory_mb: use.memoryMb,
    shared_vcpus: use.floatingVcpus,
    pinned_cpus: cpusetOf(use.pinnedCpus),
    pages: poolsOf(node).map(({ sizeKb }) => ({ size_kb: sizeKb, used: use.pagesKb(sizeKb) / sizeKb })),
  };
}

/** What the engine has just promised, the host has and nobody else holds. `placements` include the promise. */
export function assertWasFree(promise, host, placements) {
  const check = (holds, what) => assert.ok(holds, `${promise.instance} was given ${what} on ${host.name}`);
  const holders = (heldBy, thing) => placements.flatMap(heldBy).filter((each) => each === thing).length;
  for (const name of Object.keys(promise.resources)) {
    check(usedOf(placements, name) <= capacityOf(host, name), `${name} that was not free`);
  }
  const dedicated = (host.numa ?? []).flatMap((node) => cpusIn(node.dedicated_cpus));
  for (const cpu of cpusHeldBy(promise)) {
    check(dedicated.includes(cpu) && holders(cpusHeldBy, cpu) === 1, `CPU ${cpu}, which was not free`);
  }
  for (const address of devicesHeldBy(promise)) {
    const isFree = devicesHeldBy(host).includes(address) && holders(devicesHeldBy, address) === 1;
    check(isFree, `the device ${address}, which was not free`);
  }
  for (const { host_node, page_size_kb: sizeKb } of promise.numa ?? []) {
    const node = host.numa.find(({ id }) => id === host_node);
    // Floating guests that name no size may overcommit the small pages, even later in the same call.
    const pool = poolsOf(node).find((each, at) => at > 0 && each.sizeKb === sizeKb);
    if (pool) check(nodeUseOf(node, placements).pagesKb(sizeKb) <= pool.usableKb, 'pages that were not free');
  }
}
