// An upgrade in the middle of a run: every daemon dies, and the disk is rewritten as the last release would have
// left it. The next leader must convert it, with calls waiting, and may be killed at any write of that.
import { manifestChange } from '../../src/store/manifest.js';
import { format1Row } from '../store/format-1-writer.js';
import { delayMs } from './loop.js';

export const UPGRADE = 'upgrade from format 1';
export const KILL = 'kill during the change of format';
export const KILLED_BEFORE = 'killed before the format had changed';
export const KILLED_AFTER = 'killed with records of both formats';

const FORMAT_1 = Buffer.from('billet store 1');
/** Those that follow the change of the format's text, and that replace the old snapshot if one is due. */
const WRITES_AT_RISK = 8;

export class Upgrade {
  /** The last that is in format 1, which has no history. */
  revision = 0;
  private writesAtRisk = 0;

  constructor(
    private readonly sim,
    private readonly database,
  ) {}

  mayStrike() {
    const { sim, database } = this;
    const { history } = sim;
    // Format 1 did not note this, so a resend would rightly be answered in another way.
    const isExpressible = [...history.last.guests.values()].every(
      ({ claim }) => !claim.details?.zoneByDefault,
    );
    if (this.revision > 0 || !isExpressible || !sim.strikes(UPGRADE)) return;
    for (const daemon of sim.daemons) daemon.crash();
    database.epoch++; // No write that is on its way may land.
    database.holder = undefined;
    this.revision = history.revision;
    this.writesAtRisk = WRITES_AT_RISK;
    for (const table of Object.values(database.rows.tables)) table.clear();
    for (const { table, key, bytes } of rowsOf(sim)) database.rows.tables[table].set(key, bytes);
    // Nor did it note when a move began.
    for (const guest of history.last.guests.values()) guest.began = guest.claim.revision;
  }

  /** To be called as each write sets out. The kill comes before it lands, or after. */
  writing(process) {
    const { sim } = this;
    const isFormat1 = () => FORMAT_1.equals(this.database.rows.tables.meta.get(0) ?? Buffer.alloc(0));
    const isAtRisk = isFormat1() || (this.writesAtRisk-- > 0 && sim.dice.chance(0.3));
    if (!isAtRisk || !sim.strikes(KILL)) return;
    sim.loop.after(delayMs(sim.dice, 4), () => {
      if (!process.isAlive) return;
      sim.count(isFormat1() ? KILLED_BEFORE : KILLED_AFTER);
      sim.daemons.find((daemon) => daemon.process === process).crash();
    });
  }
}

/** Format 1 read a snapshot while the state changed, so its objects and its claims are of different revisions. */
function* rowsOf({ dice, history }) {
  const began = dice.between(0, history.revision);
  const ended = began && dice.between(began, history.revision);
  const none = { revision: ended, objects: [], released: [], lapsed: [], claims: [] };
  const objects = Object.values(history.at(began).objects).flatMap((records) => [...records.values()]);
  const claims = [...history.at(ended).guests.values()].map(({ claim }) => claim);
  const pieces =
    began > 0
      ? [
          { ...none, objects },
          { ...none, claims },
        ]
      : [];
  for (const [key, piece] of pieces.entries()) yield { table: 'snapshot', ...format1Row(key, [piece]) };
  for (let after = 0; after < history.revision;) {
    const entries = history.entries.slice(after, (after += dice.between(1, 4)));
    yield { table: 'journal', ...format1Row(entries.at(-1).revision, entries) };
  }
  yield { table: 'meta', key: 0, bytes: FORMAT_1 };
  yield manifestChange({ firstPiece: 0, endPiece: pieces.length, began, ended, floor: 0 });
}
