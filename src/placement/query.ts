// Query strings, and the filters that both the list of providers and the search for candidates take.
import { invalid, quote } from '../model/errors.js';
import type { Amounts } from '../model/provider.js';
import { parseUuid } from './uuid.js';

/** Any one of each required list, and none of the forbidden. */
export interface Conditions {
  readonly required: readonly (readonly string[])[];
  readonly forbidden: readonly string[];
}

export class Query {
  readonly keys: readonly string[];
  private readonly parameters: URLSearchParams;

  /** `since` gives the first minor version that has a parameter. */
  constructor(
    text: string,
    readonly version: number,
    since: (key: string) => number | undefined,
  ) {
    decoded(text);
    this.parameters = new URLSearchParams(text);
    this.keys = [...new Set(this.parameters.keys())];
    for (const key of this.keys) {
      const first = since(key);
      if (first === undefined) throw invalid('', `there is no query parameter ${quote(key)} here`);
      this.needs(first, `the query parameter ${quote(key)}`);
    }
  }

  all(key: string): string[] {
    return this.parameters.getAll(key);
  }

  last(key: string): string | undefined {
    return this.all(key).at(-1);
  }

  uuid(key: string): string | undefined {
    const text = this.last(key);
    return text === undefined ? undefined : uuidIn(key, text.trim());
  }

  /** `VCPU:2,MEMORY_MB:512`. */
  amounts(key: string): Amounts {
    const pairs = (this.last(key)?.split(',') ?? []).map((pair) => {
      const [, name, digits] = /^([^:]*):\s*\+?(\d+)\s*$/.exec(pair) ?? [];
      if (Number(digits) >= 1) return [name!, Number(digits)] as const;
      throw invalid('', `${key} takes CLASS:AMOUNT, with a whole amount from 1 up, not ${quote(pair)}`);
    });
    return Object.fromEntries(pairs);
  }

  /** `A,!B`, or `in:A,B`. Before 1.39, only the last such parameter counts. */
  traits(key: string, allowsAnyOf = true): Conditions {
    const required: string[][] = [];
    const forbidden: string[] = [];
    for (const value of this.all(key).slice(this.version < 39 ? -1 : 0)) {
      const isAnyOf = value.startsWith('in:');
      const words = value
        .slice(isAnyOf ? 3 : 0)
        .split(',')
        .map((word) => word.trim());
      const negated = words.filter((word) => word.startsWith('!'));
      if (words.some((word) => /^!*$/.test(word)))
        throw invalid('', `${key} has an empty trait in ${quote(value)}`);
      if (isAnyOf && !allowsAnyOf) throw invalid('', `${key} does not take in:`);
      if (isAnyOf) this.needs(39, `in: for ${key}`);
      if (isAnyOf && negated.length > 0) throw invalid('', `${key} cannot forbid a trait after in:`);
      if (negated.length > 0) this.needs(22, 'forbidding a trait');
      forbidden.push(...negated.map((word) => word.replace(/^!+/, '')));
      required.push(
        ...(isAnyOf ? [words] : words.filter((word) => !negated.includes(word)).map((word) => [word])),
      );
    }
    return { required, forbidden };
  }

  /** `UUID` or `in:UUID,UUID`, each with or without `!` before it. */
  aggregates(key: string): Conditions {
    const required: string[][] = [];
    const forbidden: string[] = [];
    if (this.all(key).length > 1) this.needs(24, `repeating ${key}`);
    for (const value of this.all(key)) {
      const [, negation, isList, rest] = /^(!?)(in:)?(.*)$/s.exec(value)!;
      const uuids = (isList ? rest!.split(',') : [rest!]).map((each) => uuidIn(key, each));
      if (negation) this.needs(32, 'forbidding an aggregate');
      if (negation) forbidden.push(...uuids);
      else required.push(uuids);
    }
    return { required, forbidden };
  }

  private needs(version: number, what: string): void {
    if (this.version < version) throw invalid('', `${what} needs microversion 1.${version}`);
  }
}

export const namesIn = ({ required, forbidden }: Conditions) => [...required.flat(), ...forbidden];

export function meets(
  { required, forbidden }: Conditions,
  hasAny: (names: readonly string[]) => boolean,
): boolean {
  return required.every(hasAny) && !hasAny(forbidden);
}

/** A part of a URL. */
export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    throw invalid('', 'the URL is not percent-encoded UTF-8');
  }
}

export function uuidIn(where: string, text: string): string {
  const uuid = parseUuid(text);
  if (uuid === undefined) throw invalid('', `${where} must be a UUID, not ${quote(text)}`);
  return uuid;
}
