// What hosts report of themselves. A report changes only the fields that it has, and none of the operator's.
import { checkStatedHost } from '../../fleet/host-form.js';
import { BilletError, conflict, notFound, quote, tooLarge } from '../../model/errors.js';
import { HostReport, type Host } from '../../model/host.js';
import { LIMITS } from '../../model/limits.js';
import type { Checked } from '../../model/ops.js';
import { compact } from '../../model/values.js';
import type { Acknowledgement } from '../../model/results.js';
import { validator } from '../../model/validate.js';
import type { Core } from '../core.js';
import type { Work } from '../../scheduler/work.js';
import { eachAlone } from '../batches.js';
import { commitEdits, putOf } from '../edits/commit.js';
import { rowCalled, rowsCalled } from '../host-choice.js';
import { merged } from './patch.js';

const validReport = validator(HostReport);

export function heartbeat(core: Core, { hosts, register }: Checked<'heartbeat'>): Work<Acknowledgement[]> {
  return eachAlone('hosts', hosts, (given) => {
    const report = validReport(given);
    checkStatedHost(report);
    const host = hostOf(core, report, register);
    const next = afterReport(host, report);
    checkSparesOthers(core, host, next);
    commitEdits(core, [{ ...putOf('hosts', next, ''), isReport: true }]);
    core.heartbeats.heard(host.name, core.elapsedMs());
    return {};
  });
}

/** The host as it was before this report. */
function hostOf(core: Core, { name, inventory }: HostReport, mayRegister = false): Host {
  if (!mayRegister || rowsCalled(core, name).length > 0)
    return core.state.record('hosts', core.hosts.names[rowCalled(core, name, 'name')]!)!.value!;
  if (inventory) return { name };
  // Otherwise an agent that describes its host only once would leave an empty one after a removal.
  const { body } = notFound('name', 'host', name);
  throw new BilletError({ ...body, message: `${body.message}; a report with an inventory registers it` });
}

function afterReport(host: Host, { name, inventory = {}, traits, ...rest }: HostReport): Host {
  // Ratios and reserves are often the operator's, and custom traits always may be.
  const custom = (host.traits ?? []).filter((trait) => trait.startsWith('CUSTOM_'));
  const next = merged(host.inventory ?? {}, inventory);
  return {
    ...host,
    ...compact(rest),
    up: true,
    inventory: next,
    traits: traits ? [...traits, ...custom] : host.traits,
  };
}

/** An agent must not take another host's identity, as a cloned image would, nor the fleet's room for names. */
function checkSparesOthers({ hosts }: Core, before: Host, after: Host): void {
  if (after.uuid !== undefined && after.uuid !== before.uuid) {
    const isTaken = hosts.uuids.get(after.uuid.toLowerCase()).some((name) => name !== after.name);
    if (isTaken) throw conflict('uuid_taken', `another host has the UUID ${quote(after.uuid)}`, 'uuid');
  }
  const classesOf = ({ inventory = {} }: Host) => Object.keys(inventory).length;
  const traitsOf = ({ traits }: Host) => new Set(traits).size;
  if (classesOf(after) > Math.max(LIMITS.reported_classes, classesOf(before)))
    throw tooLarge(
      'inventory',
      `reports may give a host at most ${LIMITS.reported_classes} resource classes`,
    );
  if (traitsOf(after) > Math.max(LIMITS.reported_traits, traitsOf(before)))
    throw tooLarge('traits', `reports may give a host at most ${LIMITS.reported_traits} traits`);
}

/** A whole fleet may fall silent together. The next ticks take the rest. */
const MOST_DOWN_AT_ONCE = 1000;

export function markSilentHostsDown(core: Core): void {
  const silent = core.heartbeats.silentSince(
    core.elapsedMs() - core.policy.service_down_time * 1000,
    MOST_DOWN_AT_ONCE,
  );
  if (silent.length === 0) return;
  const down = silent.map((name) => ({ ...core.state.record('hosts', name)!.value!, up: false }));
  commitEdits(
    core,
    down.map((host) => ({ ...putOf('hosts', host, ''), isReport: true })),
  );
}
