// Keeps each host within its power budget, and prefers the host with the most watts to spare.
// A host states its budget in the label `max_watts`, and reports its draw as the metric `watts`.
// A flavor states what a guest draws as `power:watts`. A flavor that does not is left alone.

/** @import { Plugin, PluginHost, PluginRequest } from 'billet/engine' */

/** @param {PluginRequest} request */
function wattsNeeded({ flavor }) {
  const stated = flavor?.extra_specs?.['power:watts'] ?? 0;
  const watts = Number(stated);
  if (Number.isFinite(watts) && watts >= 0) return watts;
  throw new Error(`power:watts must be a number from 0 up, not ${stated}`);
}

/**
 * NaN if the host gives no figures.
 * @param {PluginHost} host
 */
function spareWatts({ labels, metrics }) {
  return Number(labels?.max_watts) - Number(metrics?.watts);
}

/** @type {Plugin} */
export default {
  name: 'PowerBudget',
  reads: ['flavor'],
  multiplier: 2,

  filter(host, request) {
    const [needed, spare] = [wattsNeeded(request), spareWatts(host)];
    if (needed === 0 || needed <= spare) return true;
    return Number.isNaN(spare)
      ? 'gives no max_watts or no watts'
      : `has ${spare} W to spare, needs ${needed}`;
  },

  weigh(host, request) {
    const spare = spareWatts(host);
    return wattsNeeded(request) > 0 && Number.isFinite(spare) ? spare : 0;
  },
};
