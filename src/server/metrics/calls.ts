import { Counter, Histogram, type Registry } from 'prom-client';
import type { Observer, Stage } from '../../service/index.js';
import { PREFIX } from './readings.js';

const SECONDS = [
  1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4, 1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 2.5, 10,
];
const REQUESTS = [1, 4, 16, 64, 256, 1024, 4096, 16_384, 65_536];
const STAGES: Stage[] = ['queue', 'filter', 'weigh', 'claim', 'commit'];

/** The metrics that are observed as calls are answered. */
export function observeCalls(registry: Registry, onCall: () => void): Observer {
  const registers = [registry];
  const histogram = (name: string, help: string, buckets: number[], ...labelNames: string[]) =>
    new Histogram({ name: PREFIX + name, help, buckets, labelNames, registers });
  const calls = new Counter({
    name: `${PREFIX}calls_total`,
    help: 'Calls answered, by op and by ok or error code.',
    labelNames: ['op', 'outcome'],
    registers,
  });
  const callTime = histogram('call_duration_seconds', 'Time from a call to its reply.', SECONDS, 'op');
  const stageTime = histogram('stage_duration_seconds', 'Time in each stage.', SECONDS, 'stage');
  const batchSize = histogram('batch_requests', 'Requests in a batch.', REQUESTS);
  for (const stage of STAGES) stageTime.zero({ stage });

  return {
    call(op, outcome, totalMs) {
      calls.inc({ op, outcome });
      callTime.observe({ op }, totalMs / 1000);
      onCall();
    },
    stage: (stage, ms) => stageTime.observe({ stage }, ms / 1000),
    batch: (requests) => batchSize.observe(requests),
  };
}
