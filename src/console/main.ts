// Wires the panels to the daemon. The metrics are the page's pulse: each reading tells whether the daemon's
// state has changed, and only then is anything else read again.
import { onViewChange } from './address.js';
import { Daemon } from './daemon.js';
import { byId, setText } from './dom.js';
import { ExplainPanel } from './explain/panel.js';
import { FindingsPanel } from './findings.js';
import { HostEvents } from './host/events.js';
import { HostPanel } from './host/panel.js';
import { FleetPanel } from './map/panel.js';
import { NovaPanel } from './nova.js';
import { Paced, restAfter } from './pace.js';
import { PlanPanel } from './plan/panel.js';
import { SignIn } from './sign-in.js';
import { Scrape } from './vitals/scrape.js';
import { ailmentOf, VitalsPanel } from './vitals/panel.js';
import { problemWith, timeNow } from './words.js';

const PULSE_MS = 2000;
const STATES = { live: 'Live', unwell: 'Degraded', paused: 'Paused', away: 'Away', locked: 'Needs a token' };

/** Ends the wait for the next pulse. */
let wake = () => {};
let heardAt: string | undefined;

const signIn = new SignIn(() => wake());
const daemon = new Daemon(location.href, signIn);
const vitals = new VitalsPanel();
const findings = new FindingsPanel(daemon);
const host = new HostPanel(daemon);
const events = new HostEvents(daemon);
const explain = new ExplainPanel(daemon);
const plan = new PlanPanel(daemon);
const nova = new NovaPanel(daemon);
let hasMap = false;
const fleet = new FleetPanel(daemon, (zones) => {
  explain.offerZones(zones);
  plan.offerZones(zones);
  if (!hasMap) host.reveal(); // On a phone, the map has just pushed a linked host down the page.
  hasMap = true;
});
const reads = [fleet, host, events, explain].map((panel) => new Paced(() => panel.refresh()));
const pause = byId<HTMLInputElement>('pause');

function followView(wasOpened: boolean): void {
  if (heardAt === undefined) return; // The page is locked, or has not been answered yet.
  fleet.follow();
  host.follow(wasOpened);
  events.follow();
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
  const { token } = signIn;
  try {
    const scrape = new Scrape(await daemon.metrics(), performance.now());
    const isFirst = heardAt === undefined;
    heardAt = timeNow();
    if (isFirst) {
      signIn.admit(token);
      followView(false);
    }
    vitals.show(scrape);
    nova.show(scrape);
    findings.show(scrape);
    const ailment = ailmentOf(scrape);
    showState(ailment ? 'unwell' : 'live', ailment);
    // A call that met an outage is still owed, even if the daemon's state is as it was.
    for (const read of reads) void read.offer(`${scrape.stateVersion}:${daemon.outages}`);
    return Math.max(PULSE_MS, restAfter(scrape.at - start));
  } catch (error) {
    if (token === signIn.token) signIn.unchecked(error);
    if (signIn.isAsking) return 0;
    const age = heardAt === undefined ? '' : ` What is shown is from ${heardAt}.`;
    showState('away', `${problemWith('Nothing can be read', error)}${age} The console keeps trying.`);
    return PULSE_MS;
  }
}

onViewChange(followView);
document.addEventListener('visibilitychange', () => wake());
pause.addEventListener('change', () => wake());
setText(byId('address'), location.host);

for (;;) {
  const isIdle = signIn.isAsking ? !signIn.hasTokenToTry : pause.checked || document.hidden;
  if (isIdle) showState(signIn.isAsking ? 'locked' : 'paused');
  let timer: number | undefined;
  const woken = new Promise<void>((resolve) => (wake = resolve));
  if (!isIdle) timer = setTimeout(wake, await pulse());
  await woken;
  clearTimeout(timer);
}
