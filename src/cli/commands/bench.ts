import { Option, type Command } from 'commander';
import {
  addCommand,
  addConnectionFlags,
  jsonOption,
  reporting,
  withClient,
  type ClientFlags,
} from '../support/command.js';
import { duration, wholeNumber } from '../support/flag-values.js';
import { interruptible } from '../support/interrupt.js';
import { addRequestFlags, questionOf, type RequestFlags } from '../support/request-flags.js';
import { fail, show } from '../support/terminal.js';

interface Flags extends ClientFlags, RequestFlags {
  rate: number;
  duration: number;
}

const SMALL_GUEST = { vcpus: 1, ram: 64 };

export function registerBench(program: Command): void {
  const command = addCommand(program, 'bench', {
    description: "measure a running daemon's latency at a fixed rate",
    examples: [
      'billet bench --url localhost:7878',
      'billet bench --url localhost:7878 --rate 2000 --duration 1m --flavor m1.small',
    ],
  })
    .option('--rate <n>', 'requests a second, each for one guest', wholeNumber(1, 1_000_000), 1000)
    .addOption(new Option('--duration <time>', 'for how long').argParser(duration).default(10_000, '10s'))
    .addOption(jsonOption());
  // BILLET_URL is not read: load must never reach a daemon in service by accident.
  const url = new Option('--url <address>', 'the daemon, as HOST:PORT or a URL').makeOptionMandatory();
  addConnectionFlags(addRequestFlags(command), url).action(reporting(bench));
}

async function bench(flags: Flags, command: Command): Promise<void> {
  const { drive } = await import('./bench/drive.js');
  const { describeBench } = await import('../views/bench-report.js');
  const request = await questionOf({ ...SMALL_GUEST, ...flags }, command);
  const count = Math.ceil((flags.rate * flags.duration) / 1000);
  await interruptible(async (signal) => {
    const { report, firstError } = await withClient(flags, (client) =>
      drive(client, request, { rate: flags.rate, count }, signal),
    );
    show(report, flags, describeBench);
    if (firstError) fail(firstError, 'the first request that was not placed');
  });
}
