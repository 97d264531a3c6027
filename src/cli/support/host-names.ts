// Users name a host by its node or by its compute service, and most ops take only the node.
import { BilletError, invalid, quote } from '../../model/errors.js';
import { describeIds } from '../views/words.js';
import { listAll, type Caller } from './caller.js';

/** Up to so many names are first looked up alone, which saves listing the fleet if they are all nodes. */
const FEW = 100;

/** Makes a function that gives the nodes that one of these words names. An unknown word stands for itself. */
export async function nodesFinder(
  caller: Caller,
  words: readonly string[],
): Promise<(word: string) => string[]> {
  const names = [...new Set(words)];
  const nodes = new Map<string, string[]>();
  try {
    const found = names.length > 0 && names.length <= FEW ? await listAll(caller, 'hosts', { names }) : [];
    const areAllNodes = names.every((word) => found.some(({ name }) => name === word));
    const hosts = areAllNodes ? [] : await listAll(caller, 'hosts');
    for (const { name, service = name } of hosts) {
      if (!nodes.get(service)?.push(name)) nodes.set(service, [name]);
    }
    for (const { name } of hosts) nodes.set(name, [name]);
  } catch (error) {
    // A token may be allowed an op, but not `list`.
    if (!(error instanceof BilletError && error.body.code === 'unauthorized')) throw error;
  }
  return (word) => nodes.get(word) ?? [word];
}

/** The same, where each word must name one node. */
export async function nodeFinder(
  caller: Caller,
  words: readonly string[],
): Promise<(word: string) => string> {
  const nodesOf = await nodesFinder(caller, words);
  return (word) => {
    const nodes = nodesOf(word);
    if (nodes.length === 1) return nodes[0]!;
    throw invalid('', `${quote(word)} is the service of several hosts; name one of ${describeIds(nodes)}`);
  };
}

export const nodeNamed = async (caller: Caller, word: string): Promise<string> =>
  (await nodeFinder(caller, [word]))(word);

/** For each word, the names under which an aggregate or a dataset may hold just the hosts that it names. */
export async function allNamesOf(caller: Caller, words: readonly string[]): Promise<string[][]> {
  const hosts = await listAll(caller, 'hosts');
  return words.map((word) => {
    const service = hosts.find(({ name }) => name === word)?.service;
    const nodes = hosts.filter((host) => host.service === (service ?? word)).map(({ name }) => name);
    if (service === undefined) return [word, ...nodes];
    return nodes.length === 1 ? [word, service] : [word];
  });
}
