// Files that hold the arguments of one op, in YAML or JSON.
import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { ENGINE_OPS } from '../model/ops.js';
import { PlannedMove, Adoption } from '../model/placement.js';
import { HostReport } from '../model/host.js';
import { Strict } from '../model/primitives.js';
import { documentReader, parseDocuments } from './document.js';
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
  hosts: ENGINE_OPS.start_plan.args.properties.hosts,
  moves: Type.Array(PlannedMove),
  stranded: Type.Optional(Type.Unknown()),
});

/** Reads the result of `plan`. */
export async function readPlan(path: string): Promise<{ hosts: string[]; moves: PlannedMove[] }> {
  const plans = await readAll(path, SavedPlan, 'plan');
  return { hosts: plans.flatMap(({ hosts }) => hosts), moves: plans.flatMap(({ moves }) => moves) };
}
