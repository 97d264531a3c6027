// A job is one question for every host, in a form that any thread can be sent and can answer.
import { inspect } from 'node:util';
import type { HostTable } from '../../fleet/host-table.js';
import type { Check, GuestFilter, ClassFilter } from '../../filters/filter.js';
import { BUILT_IN_FILTERS } from '../../filters/index.js';
import { pluginFilter } from '../../filters/plugin.js';
import { BilletError, quote } from '../../model/errors.js';
import type { Plugin } from '../../model/plugin.js';
import { BUILT_IN_WEIGHERS } from '../../weighers/index.js';
import { pluginWeigher } from '../../weighers/plugin.js';
import type { ClassWeigher } from '../../weighers/weigher.js';
import { roomCounter, type RoomArgs } from './room.js';

/** A filter's answers are bits. A weigher's are raw values, and those of `room` are counts of guests. */
export interface ScanJob {
  readonly kind: 'filter' | 'weigher' | 'room';
  readonly name: string;
  readonly args: unknown;
  /** Set if it runs the code of a plug-in, or of several. */
  readonly plugin?: string;
  /** Set if it may take long for each host. */
  readonly isHeavy?: boolean;
  /** A filter is asked about each host as if it had no guests. */
  readonly isEmptied?: boolean;
}

export function jobOf(
  kind: ScanJob['kind'],
  rule: { name: string; plugin?: boolean; isHeavy?(args: unknown): boolean },
  args: unknown,
): ScanJob {
  const { name, plugin } = rule;
  return { kind, name, args, plugin: plugin ? name : undefined, isHeavy: plugin || rule.isHeavy?.(args) };
}

export interface CompiledJob extends Pick<Check, 'words'> {
  answer(row: number): number;
}

/** Runs a plug-in's code, and throws if it takes too long. */
export type Guard = <T>(run: () => T) => T;

export class PluginFailure extends BilletError {
  constructor(
    readonly plugin: string,
    readonly problem: string,
    readonly timedOut: boolean,
  ) {
    super({ code: 'unavailable', reason: 'plugin_failed', message: `the plug-in ${plugin} ${problem}` });
  }
}

/** What a guard throws when it stops a plug-in. */
export class GuardTimeout extends Error {}

/** Finds the code that a job names. Each thread has its own. */
export class JobCompiler {
  private readonly filters = new Map<string, ClassFilter | GuestFilter>();
  private readonly weighers = new Map<string, ClassWeigher>();
  /** The last plug-in filter that was entered, which is the one to blame in a job that runs several. */
  private running: string | undefined;

  constructor(
    plugins: readonly Plugin[],
    private readonly guard: Guard = (run) => run(),
  ) {
    for (const filter of [...BUILT_IN_FILTERS, ...plugins.map(pluginFilter)]) {
      if (filter.of !== 'cycle') this.filters.set(filter.name, filter);
    }
    for (const weigher of [...BUILT_IN_WEIGHERS, ...plugins.map(pluginWeigher)]) {
      if (weigher.of === 'class') this.weighers.set(weigher.name, weigher);
    }
  }

  check({ name, args, plugin }: ScanJob, hosts: HostTable): Check {
    const check = this.filters.get(name)!.compile(args, hosts);
    if (plugin === undefined) return check;
    const passes = (row: number) => {
      this.running = plugin;
      return check.passes(row);
    };
    return { ...check, passes };
  }

  compile(job: ScanJob, hosts: HostTable): CompiledJob {
    switch (job.kind) {
      case 'filter': {
        const table = job.isEmptied ? hosts.scratch : hosts;
        const check = this.check(job, table);
        const answer = (row: number) => {
          if (table !== hosts) table.resetUsage(row);
          return check.passes(row) ? 1 : 0;
        };
        return { answer, words: check.words };
      }
      case 'weigher':
        return { answer: this.weighers.get(job.name)!.compile(job.args, hosts) };
      case 'room':
        return {
          answer: roomCounter(job.args as RoomArgs<ScanJob>, hosts, hosts.scratch, this.check.bind(this)),
        };
    }
  }

  /** Runs `work`, under the guard if the job has a plug-in in it. */
  guarded<T>({ plugin }: ScanJob, work: () => T): T {
    if (plugin === undefined) return work();
    this.running = plugin;
    try {
      return this.guard(work);
    } catch (error) {
      if (error instanceof GuardTimeout) throw new PluginFailure(this.running, error.message, true);
      const said =
        error instanceof Error && typeof error.message === 'string' ? error.message : inspect(error);
      throw new PluginFailure(this.running, `failed: ${quote(said)}`, false);
    }
  }
}
