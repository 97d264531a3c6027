import { pluginCaller, pluginRule, wrongAnswer, type PluginArgs } from '../filters/plugin.js';
import type { Plugin } from '../model/plugin.js';
import type { ClassWeigher } from './weigher.js';

/** Far enough below the largest number that a range cannot overflow. */
const LARGEST_VALUE = 1e300;

export function pluginWeigher(plugin: Plugin): ClassWeigher<PluginArgs> {
  const { preFilter: preScore, ...rule } = pluginRule(plugin);
  return {
    ...rule,
    preScore,
    multiplier: plugin.multiplier ?? 1,
    scale: 'range',
    compile(args, hosts) {
      const weigh = pluginCaller((host, request) => plugin.weigh!(host, request), args, hosts);
      return (row) => {
        const value = weigh(row);
        if (typeof value === 'number' && Math.abs(value) <= LARGEST_VALUE) return value;
        throw wrongAnswer(value, 'a finite number');
      };
    },
  };
}
