// How a user's plug-in is shown a host and a request, and how its failures are reported.
import { inspect } from 'node:util';
import { deepFreeze } from '../fleet/dictionary.js';
import { describeHost } from '../fleet/host-form.js';
import { buildsInFlight, resourceUse } from '../fleet/host-state.js';
import type { HostTable } from '../fleet/host-table.js';
import { listedValues } from '../fleet/metadata.js';
import type { Plugin, PluginHost, PluginRequest } from '../model/plugin.js';
import type { Policy } from '../model/policy.js';
import { compact } from '../model/values.js';
import type { OptionalFields, ClassFields } from './request.js';
import type { ClassFilter } from './filter.js';

export interface PluginArgs {
  readonly request: PluginRequest;
  readonly defaultZone: string;
}

const OPTIONAL_FIELDS = { flavor: 'flavor', project: 'project', hints: 'allHints' } as const;

/** What a plug-in's filter and its weigher have in common. */
export function pluginRule({ name, reads }: Plugin) {
  const isRead = (field: string) => reads?.includes(field as keyof PluginRequest) ?? true;
  return {
    name,
    of: 'class',
    reads: 'usage',
    plugin: true,
    needs: Object.entries(OPTIONAL_FIELDS).flatMap(([field, need]): (keyof OptionalFields)[] =>
      isRead(field) ? [need] : [],
    ),
    preFilter(
      { parsed: { image }, flavor, project, zone, allHints }: ClassFields,
      policy: Policy,
    ): PluginArgs {
      const whole = compact({ flavor, image, project, availability_zone: zone, hints: allHints });
      const request = Object.fromEntries(Object.entries(whole).filter(([field]) => isRead(field)));
      return { request: structuredClone(request), defaultZone: policy.default_availability_zone };
    },
  } as const;
}

export function pluginCaller<T>(
  call: (host: PluginHost, request: PluginRequest) => T,
  { request, defaultZone }: PluginArgs,
  hosts: HostTable,
): (row: number) => T {
  deepFreeze(request);
  const fromAggregates = hosts.oncePerMembership((membership) =>
    deepFreeze({
      availability_zone: membership.zone ?? defaultZone,
      metadata: Object.fromEntries(
        Object.keys(membership.metadata).map((key) => [key, listedValues(membership, key)]),
      ),
    }),
  );
  return (row) => {
    const host = Object.assign(describeHost(hosts, row), fromAggregates(row), {
      instances: hosts.usage.instances[row]!,
      builds_in_flight: buildsInFlight(hosts, row),
      resources: Object.fromEntries(resourceUse(hosts, [row])),
    });
    return call(host, request);
  };
}

/** A promise is no answer, and nobody would be there to hear it reject. */
export function wrongAnswer(answer: unknown, expected: string): TypeError {
  if (answer instanceof Promise) answer.catch(() => {});
  return new TypeError(
    `it returned ${answer instanceof Promise ? 'a promise' : inspect(answer)}, not ${expected}`,
  );
}

export function pluginFilter(plugin: Plugin): ClassFilter<PluginArgs> {
  return {
    ...pluginRule(plugin),
    compile(args, hosts) {
      const verdict = pluginCaller((host, request) => plugin.filter!(host, request), args, hosts);
      return {
        passes(row) {
          const answer = verdict(row);
          if (typeof answer === 'boolean' || typeof answer === 'string') return answer === true;
          throw wrongAnswer(answer, 'true, false or a reason');
        },
        explain: (row) => String(verdict(row) || `is refused by ${plugin.name}`),
      };
    },
  };
}
