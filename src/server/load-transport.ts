import { createRequire } from 'node:module';
import { invalid } from '../model/errors.js';
import type { Transport } from './transport.js';
import { uwsTransport } from './uws-transport.js';
import type { Uws } from './uws.js';

export type TransportChoice = 'auto' | 'uws' | 'ws';

const { platform, arch, versions } = process;

const UWS_BUILDS = [
  { name: 'uWebSockets.js', module: 'uWebSockets.js' },
  {
    name: 'uWebSockets.js (Truffle build)',
    // Not the package's entry point, which would fall back to an outdated `ws` of its own.
    module: `@trufflesuite/uws-js-unofficial/binaries/uws_${platform}_${arch}_${versions.modules}.node`,
  },
];

/** The first that loads, of those that `choice` allows: upstream uWebSockets.js, Truffle's build, `ws`. */
export async function loadTransport(choice: TransportChoice): Promise<Transport> {
  const require = createRequire(import.meta.url);
  const failures: string[] = [];
  for (const { name, module } of choice === 'ws' ? [] : UWS_BUILDS) {
    try {
      return uwsTransport(require(module) as Uws, name);
    } catch (error) {
      failures.push((error as Error).message.split('\n', 1)[0]!);
    }
  }
  if (choice === 'uws') {
    throw invalid('', `no build of uWebSockets.js loads on Node ${versions.node}: ${failures.join('; ')}`);
  }
  return (await import('./ws-transport.js')).wsTransport;
}
