import type { GroupPolicy } from '../../../model/fleet.js';
import { compact } from '../../../model/values.js';
import type { Findings } from '../findings.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';

export function readServerGroups(entries: Entry[], warn: Warn): Findings {
  if (entries.some((entry) => !entry.has('members'))) {
    warn('the groups come without their members; list them with --long');
  }
  // Rules came with `policy`, in 2.64.
  if (entries.some((entry) => entry.value('policy') === 'anti-affinity' && !entry.has('rules'))) {
    warn(
      'the groups come without their rules, so anti-affinity means one a host; `server group show` has them',
    );
  }
  const groups = entries.map((entry) => {
    const name = entry.text('name') ?? entry.missing('name');
    const [policy = entry.missing('policy'), second] = entry.list('policy', 'policies');
    if (second) throw entry.fault('a group may have only one policy');
    const most = entry.child('rules').number('max_server_per_host');
    const rules = most === undefined ? undefined : { max_server_per_host: most };
    const object = compact({ name, policy: policy.toLowerCase() as GroupPolicy, rules });
    return { id: entry.text('id') ?? name, object, members: entry.list('members') };
  });
  return { groups };
}
