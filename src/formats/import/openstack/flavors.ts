import { unlessEmpty } from '../../../fleet/host-form.js';
import { quote } from '../../../model/errors.js';
import type { InlineFlavor } from '../../../model/fleet.js';
import { compact } from '../../../model/values.js';
import type { Findings } from '../findings.js';
import type { Warn } from '../warnings.js';
import type { Entry } from './entry.js';

const SPECS = ['extra_specs', 'properties'];

export function readFlavors(entries: Entry[], warn: Warn): Findings {
  if (entries.some((entry) => !entry.has(...SPECS))) {
    warn('the flavors come without their extra specs; list them with --long, or with microversion 2.61');
  }
  const flavors = entries.map((entry) => {
    const name = entry.text('name') ?? entry.missing('name');
    if (entry.flag('disabled') ?? entry.flag('is_disabled'))
      warn(`the flavor ${quote(name)} is disabled, but billet will place it`);
    return { id: entry.text('id') ?? name, object: { name, ...sizesOf(entry) } };
  });
  return { flavors };
}

/** Also of the copy that a server has of its flavor. */
export function sizesOf(entry: Entry): InlineFlavor {
  return compact({
    vcpus: entry.number('vcpus') ?? entry.missing('vcpus'),
    ram: entry.number('ram') ?? entry.missing('ram'),
    disk: entry.number('disk') ?? 0,
    ephemeral: entry.number('ephemeral') ?? 0,
    swap: entry.number('swap') ?? 0,
    extra_specs: unlessEmpty(entry.settings(...SPECS)),
  });
}
