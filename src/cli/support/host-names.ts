// The few calls that take only a host's own name, though users may name it by its compute service.
import { ambiguousHost } from '../../model/errors.js';
import { listAll, type Caller } from './caller.js';

/** Makes a function that gives the nodes that one of these words names. An unknown word stands for itself. */
export async function nodesFinder(
  caller: Caller,
  words: readonly string[],
): Promise<(word: string) => string[]> {
  const hosts = words.length > 0 ? await listAll(caller, 'hosts', { names: [...new Set(words)] }) : [];
  const nodes = new Map<string, string[]>();
  for (const { name, service = name } of hosts) {
    if (!nodes.get(service)?.push(name)) nodes.set(service, [name]);
  }
  for (const { name } of hosts) nodes.set(name, [name]);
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
    throw ambiguousHost('', word, nodes);
  };
}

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
