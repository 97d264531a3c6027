// What an endpoint is given and gives back.
import type { OpWork } from '../../scheduler/work.js';
import type { Books } from '../books/books.js';

export const PREFIX = '/placement';

export interface Call {
  /** The minor version: 39 for 1.39. */
  readonly version: number;
  /** What stood for each `*` in the path. */
  readonly path: readonly string[];
  readonly query: string;
  json(): unknown;
}

export interface Answer {
  /** Without one, 200 if there is a body, and otherwise 204. */
  readonly status?: number;
  /** Text is JSON already. */
  readonly body?: object | string;
  /** A path below `PREFIX`. */
  readonly location?: string;
  /** Whether it has `last-modified`, if that does not follow from its having a body. */
  readonly isDated?: boolean;
}

export interface Endpoint {
  /** A method and a path below `PREFIX`. */
  readonly route: `${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`;
  /** The minor versions that have it. */
  readonly since?: number;
  readonly until?: number;
  /** Before `since`, it is a method that the path does not take, not a path that is missing. */
  readonly isNewMethod?: true;
  /** It is a PUT that takes no body. */
  readonly isBare?: true;
  /** A reader of the project that the query names may call it. */
  readonly isOfProject?: true;
  /** An error that it throws undoes what it has written. */
  handle(books: Books, call: Call): Answer | OpWork<Answer>;
}
