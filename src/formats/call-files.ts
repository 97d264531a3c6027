// Files that hold the arguments of one op, in YAML or JSON.
import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { Adoption } from '../model/placement.js';
import { MoveToStart, Plan, PurchaseRequest } from '../model/plans.js';
import { HostReport, type Host } from '../model/host.js';
import { optional, Strict } from '../model/primitives.js';
import { documentReader, parseDocuments } from './document.js';
import { parseFleet } from './fleet-file.js';
import { badFile, readSource } from './source.js';

async function readAll<S extends TSchema>(path: string, schema: S, what: string): Promise<Static<S>[]> {
  const source = await readSource(path);
  const read = documentReader(schema);
  const documents = parseDocuments(source).map((parsed) => read(source, parsed));
  if (documents.length === 0) throw badFile(source, undefined, `there is no ${what} in it`);
  return documents;
}

/** Reads `{allocations}`. The lists of several documents are joined in order, here and below. */
export async function readGuests(path: string): Promise<Adoption[]> {
  const documents = await readAll(path, Strict({ allocations: Type.Array(Adoption) }), 'list of allocations');
  return documents.flatMap(({ allocations }) => allocations);
}

/** Reads `{hosts}`, as `heartbeat` takes them. */
export async function readReports(path: string): Promise<HostReport[]> {
  const documents = await readAll(path, Strict({ hosts: Type.Array(HostReport) }), 'list of hosts');
  return documents.flatMap(({ hosts }) => hosts);
}

const SavedPlan = Strict({
  ...optional({ ...Plan.properties, stranded: Type.Unknown() }),
  moves: Type.Array(MoveToStart),
});

/** Reads the result of `plan`. */
export async function readPlan(
  path: string,
): Promise<Required<Pick<Plan, 'hosts' | 'batches'>> & { moves: MoveToStart[] }> {
  const plans = await readAll(path, SavedPlan, 'plan');
  return {
    hosts: plans.flatMap(({ hosts = [] }) => hosts),
    moves: plans.flatMap(({ moves }) => moves),
    batches: plans.flatMap(({ batches = [] }) => batches),
  };
}

/** Reads `{demand}`, as `purchase` takes it. */
export async function readDemand(path: string): Promise<PurchaseRequest['demand']> {
  const documents = await readAll(path, Strict({ demand: PurchaseRequest.properties.demand }), 'demand');
  return documents.flatMap(({ demand }) => demand);
}

/** Reads a fleet that has one host, as `billet import` makes of one machine. */
export async function readOneHost(path: string): Promise<Host> {
  const source = await readSource(path);
  const { hosts = [] } = parseFleet(source);
  if (hosts.length !== 1)
    throw badFile(source, undefined, `a model is one host, and this has ${hosts.length}`);
  return hosts[0]!;
}
