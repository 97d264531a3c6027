// What Nova's scheduler tells of hosts. It only adds to those that the mirror has brought.
import { quote } from '../../model/errors.js';
import { own } from '../../model/values.js';
import type { Books } from './books.js';
import { deviceHolders, hostOf } from './compute-node.js';
import type { ComputeNode, Description, Report } from './messages.js';

export async function describe(books: Books, { cell, nodes }: Description): Promise<{ problems: string[] }> {
  const hosts = await books.hosts(nodes.map((node) => node.hypervisor_hostname));
  const known = nodes.filter((node) => hosts.has(node.hypervisor_hostname));
  const errors = await books.tryToRecord(await holdersOn(books, known), {
    hosts: known.map((node) => hostOf(node, cell)),
  });
  const problems = errors.map(({ name, error }) => `${quote(name)}: ${error.message}`);
  const unknown = nodes.filter((node) => !hosts.has(node.hypervisor_hostname));
  if (unknown.length > 0) {
    const first = quote(unknown[0]!.hypervisor_hostname);
    problems.push(`the mirror has not brought ${unknown.length} of these hosts, such as ${first}`);
  }
  return { problems };
}

/** The guests that hold devices. One that is held or moving is left for the next description. */
async function holdersOn(books: Books, nodes: readonly ComputeNode[]) {
  const byHost = new Map(nodes.map((node) => [node.hypervisor_hostname, deviceHolders(node)]));
  const instances = [...new Set([...byHost.values()].flatMap((holders) => [...holders.keys()]))];
  const claims = instances.length > 0 ? await books.claims({ instances, state: 'active' }) : [];
  return claims.flatMap(({ instance, host, flavor, numa, emulator_cpus, idle_cpus }) => {
    const devices = byHost.get(host)?.get(instance);
    return devices ? { instance, host, flavor, numa, emulator_cpus, idle_cpus, devices } : [];
  });
}

/** While billet decides, its own holds are the builds in flight, so it takes only the failures. */
export async function takeLoads(books: Books, { mode, loads }: Report): Promise<void> {
  const known = await books.hosts(Object.keys(loads));
  const hosts = [...known.values()].flatMap(({ name, stats: old }) => {
    const load = own(loads, name);
    if (!load) return [];
    const stats = { ...load, ...(mode === 'decide' && { io_workload: 0 }) };
    const isNew = Object.entries(stats).some(([key, value]) => Number(old?.[key] ?? 0) !== value);
    return isNew ? { name, stats } : [];
  });
  if (hosts.length > 0) await books.tryToRecord([], { hosts });
}
