// The real service, under a supervisor that starts it again however it ends.
import { pino } from 'pino';
import { Service } from '../../src/service/index.js';
import { StoreOutage } from '../../src/store/index.js';
import { Process } from './loop.js';
import { forkRunnerOf, Workers } from './workers.js';

const log = pino({ enabled: false });

export class Daemon {
  process;
  /** Set while it listens. */
  service;
  readonly links = new Set();

  constructor(private readonly sim) {}

  async start() {
    const { sim } = this;
    const process = (this.process = new Process(sim.loop, sim.dice));
    const onFatal = (error) => (error instanceof StoreOutage ? this.end(process) : sim.loop.fail(error));
    try {
      const service = await Service.open({
        store: await sim.disk.open(process),
        config: sim.config,
        workers: 0,
        runner: sim.dice.chance(0.8) ? new Workers(sim, process) : undefined,
        forkRunner: forkRunnerOf(sim, process),
        version: 'simulated',
        log,
        onFatal,
        runtime: process,
      });
      await service.serveAt(String(sim.daemons.indexOf(this)));
      await service.seed(sim.world.fleet);
      if (process.isAlive) this.service = service;
    } catch (error) {
      onFatal(error);
    }
  }

  crash() {
    this.end(this.process);
  }

  /** As SIGTERM. */
  async stop() {
    const { process } = this;
    await this.service?.close();
    this.end(process);
  }

  private end(process) {
    if (!process.isAlive) return;
    const { disk, dice, loop } = this.sim;
    process.isAlive = false;
    this.service = undefined;
    disk.abandon(process);
    for (const link of this.links) link.drop();
    this.links.clear();
    loop.after(dice.between(1, 400), () => void this.start());
  }
}
