import { pluginCaller, pluginRule, wrongAnswer, type PluginAsk } from '../filters/plugin.js';
import type { Plugin } from '../model/plugin.js';
import type { ProfileWeigher } from './weigher.js';

/** Far enough below the largest number that a range cannot overflow. */
const LARGEST_VALUE = 1e300;

export function pluginWeigher(plugin: Plugin): ProfileWeigher<PluginAsk> {
  return {
    ...pluginRule(plugin),
    multiplier: plugin.multiplier ?? 1,
    scale: 'range',
    compile(ask, hosts) {
      const weigh = pluginCaller((host, request) => plugin.weigh!(host, request), ask, hosts);
      return (row) => {
        const value = weigh(row);
        if (typeof value === 'number' && Math.abs(value) <= LARGEST_VALUE) return value;
        throw wrongAnswer(value, 'a finite number');
      };
    },
  };
}
