// Wires the panels to the daemon. The metrics are the page's pulse: each reading tells whether the daemon's
// state has changed, and only then is anything else read again.
import { linkedHost } from './address.js';
import { Daemon } from './daemon.js';
import { byId, setText } from './dom.js';
import { ExplainPanel } from './explain/panel.js';
import { HostPanel } from './host/panel.js';
import { FleetPanel } from './map/panel.js';
import { Paced, restAfter } from './pace.js';
import { SignIn } from './sign-in.js';
import { Scrape } from './vitals/scrape.js';
import { ailmentOf, VitalsPanel } from './vitals/panel.js';
import { messageOf, timeNow } from './words.js';

const PULSE_MS = 2000;
const STATES = { live: 'Live', unwell: 'Degraded', paused: 'Paused', away: 'Away', locked: 'Needs a token' };

/** Ends the wait for the next pulse. */
let wake = () => {};
let heardAt: string | undefined;

const signIn = new SignIn(() => wake());
const daemon = new Daemon(location.href, signIn);
const vitals = new VitalsPanel();
const host = new HostPanel(daemon);
const explain = new ExplainPanel(daemon);
const fleet = new FleetPanel(daemon, (zones) => {
  explain.offerZones(zones);
  showHost();
});
const reads = [fleet, host, explain].map((panel) => new Paced(() => panel.refresh()));
const pause = byId<HTMLInputElement>('pause');

/** With none in the address, the first host is shown, and stays. */
function showHost(): void {
  const name = linkedHost() ?? host.name ?? fleet.firstHost;
  if (name === undefined || name === host.name) return;
  fleet.mark(name);
  host.open(name);
}

function showState(state: keyof typeof STATES, problem = ''): void {
  document.body.dataset.state = state;
  setText(byId('state'), STATES[state]);
  setText(byId('problem'), problem);
  document.title = `${state === 'live' ? '' : `${STATES[state]} · `}billet · ${location.host}`;
}

/** Gives the time to rest before the next. */
async function pulse(): Promise<number> {
  const start = performance.now();
  try {
    const scrape = new Scrape(await daemon.metrics(), performance.now());
    heardAt = timeNow();
    vitals.show(scrape);
    const ailment = ailmentOf(scrape);
    showState(ailment ? 'unwell' : 'live', ailment);
    for (const read of reads) void read.offer(scrape.stateVersion);
    return Math.max(PULSE_MS, restAfter(scrape.at - start));
  } catch (error) {
    if (signIn.isAsking) return 0;
    const age = heardAt === undefined ? '' : ` What is shown is from ${heardAt}.`;
    showState('away', `${messageOf(error)}${age} The console keeps trying.`);
    return PULSE_MS;
  }
}

addEventListener('hashchange', showHost);
document.addEventListener('visibilitychange', () => wake());
pause.addEventListener('change', () => wake());
setText(byId('address'), location.host);
showHost();

for (;;) {
  const isIdle = signIn.isAsking || pause.checked || document.hidden;
  if (isIdle) showState(signIn.isAsking ? 'locked' : 'paused');
  let timer: number | undefined;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  if (!isIdle) timer = setTimeout(wake, await pulse());
  await woken;
  clearTimeout(timer);
}
