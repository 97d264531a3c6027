// Has Nova carry a plan out, wave by wave. It keeps no record: a second run sees in the cloud which moves are made.
import { groupBy } from '../../formats/import/values.js';
import { invalid } from '../../model/errors.js';
import type { MoveToStart } from '../../model/plans.js';
import type { Cloud } from '../cloud.js';
import { pipeline } from '../../model/pipeline.js';
import { eachAtOnce } from '../http.js';
import { disable, readHosts, serversOn, type ComputeHosts } from './hosts.js';
import { makeMove, type Ending } from './move.js';
import { MovingServer } from './server.js';

export type MoveReport = MoveToStart & Ending;

export interface RunOptions {
  maxFailures: number;
  atOnce: number;
  /** For each move. */
  timeoutMs: number;
  signal?: AbortSignal;
  onMove: (report: MoveReport) => void;
}

export class PlanRun {
  /** Hosts that are to be emptied, and still take new servers. */
  readonly toDisable: string[];
  /** Sources that are forced down. */
  readonly toEvacuate: string[];
  readonly waves: MoveToStart[][];

  /** It only reads. */
  static async prepare(cloud: Cloud, emptied: string[], moves: MoveToStart[]): Promise<PlanRun> {
    const hosts = await readHosts(cloud);
    const named = emptied.concat(moves.flatMap(({ from, to }) => [from, to]));
    if (named.length > 0 && !named.some((name) => hosts.has(name)))
      throw invalid('', `${cloud.name} has none of the plan's hosts, such as ${named[0]}`, 'unknown_host');
    const known = emptied.filter((name) => hosts.has(name));
    return new PlanRun(cloud, hosts, known, moves);
  }

  private constructor(
    private readonly cloud: Cloud,
    private readonly hosts: ComputeHosts,
    readonly emptied: string[],
    readonly moves: MoveToStart[],
  ) {
    this.toDisable = emptied.filter((name) => hosts.get(name)!.status === 'enabled');
    this.toEvacuate = [...new Set(moves.map(({ from }) => from))].filter(
      (name) => hosts.get(name)?.forced_down,
    );
    const inOrder = moves.toSorted((a, b) => waveOf(a) - waveOf(b));
    this.waves = [...groupBy(inOrder, (move) => `${waveOf(move)}`).values()];
  }

  /** Past the limit of failures it starts no more moves, and sees those under way to their end. */
  async carryOut({ maxFailures, atOnce, timeoutMs, signal, onMove }: RunOptions): Promise<void> {
    const { cloud } = this;
    for (const name of this.toDisable) await disable(cloud, this.hosts.get(name)!);
    const mayEvacuate = new Set(this.toEvacuate);
    const byServer = groupBy(this.moves, ({ instance }) => instance);
    let failures = 0;
    for (const wave of this.waves) {
      if (failures > maxFailures) return;
      const hosts = await readHosts(cloud);
      const parties = new Set(
        wave.flatMap((move) => (move.purpose === 'keep_group' ? [move.instance, move.for] : [])),
      );
      const make = async (move: MoveToStart) => {
        if (failures > maxFailures) return;
        const server = new MovingServer(cloud, move.instance, performance.now() + timeoutMs, signal);
        const onward = byServer
          .get(move.instance)!
          .flatMap((each) => (waveOf(each) > waveOf(move) ? each.to : []));
        const isInParty = parties.has(move.instance);
        const ending = await makeMove(server, move, { hosts, mayEvacuate, onward, isInParty });
        if (ending.result === 'failed') failures++;
        onMove({ ...move, ...ending });
      };
      await pipeline(wave, { depth: Math.min(atOnce, wave.length) }, make);
    }
  }

  /** The servers that are still on the hosts to be emptied, by host. */
  async remaining(): Promise<Map<string, string[]>> {
    const remaining = new Map(this.emptied.map((name) => [name, [] as string[]]));
    await eachAtOnce(this.emptied, async (name) => {
      remaining.set(name, await serversOn(this.cloud, this.hosts.get(name)!));
    });
    return remaining;
  }
}

const waveOf = ({ wave = 1 }: MoveToStart) => wave;
