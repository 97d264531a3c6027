import { Type, type Static, type TSchema } from '@sinclair/typebox';
import { Strict } from '../model/primitives.js';
import { Question, Request } from '../model/request.js';
import { documentReader, parseDocuments } from './document.js';
import { badFile, readSource, type Source } from './source.js';

function listParser<S extends TSchema>(schema: S): (source: Source) => Static<S>[] {
  const readOne = documentReader(schema);
  const readList = documentReader(Type.Array(schema as TSchema));
  const readBatch = documentReader(Strict({ requests: Type.Array(schema as TSchema) }));
  return (source) => {
    const requests = parseDocuments(source).flatMap((parsed) => {
      if (Array.isArray(parsed.tree)) return readList(source, parsed);
      if (parsed.tree instanceof Map && parsed.tree.has('requests'))
        return readBatch(source, parsed).requests;
      return [readOne(source, parsed)];
    });
    if (requests.length === 0) throw badFile(source, undefined, 'there is no request in it');
    return requests;
  };
}

const parseRequests = listParser(Request);
export const parseQuestions = listParser(Question);

/** Reads YAML or JSON in which each document is one request, a list of them, or `{requests}`. */
export const readRequests = async (path: string): Promise<Request[]> => parseRequests(await readSource(path));

/** The same for `explain` and `capacity`, whose requests need no `instances`. */
export const readQuestions = async (path: string): Promise<Question[]> =>
  parseQuestions(await readSource(path));
