import ipaddr from 'ipaddr.js';
import { invalid, quote } from '../model/errors.js';
import { checkIpAddress } from '../model/ip-address.js';
import type { ClassFilter } from './filter.js';

export const cidrAffinity: ClassFilter<string> = {
  name: 'SimpleCIDRAffinityFilter',
  of: 'class',
  reads: 'description',
  preFilter({ hints: { build_near_host_ip: address, cidr } = {} }) {
    if (address === undefined) {
      if (cidr !== undefined) throw invalid('hints.cidr', 'cidr needs build_near_host_ip');
      return undefined;
    }
    checkIpAddress(address, 'hints.build_near_host_ip');
    const network = `${address}/${(cidr ?? '24').replace(/^\//, '')}`;
    if (!ipaddr.isValidCIDR(network))
      throw invalid('hints.cidr', `${quote(cidr!)} is not a prefix length, as in /24`);
    return network;
  },
  compile(network, hosts) {
    const range = ipaddr.parseCIDR(network);
    return {
      passes(row) {
        const text = hosts.identity(row).host_ip;
        const address = text === undefined ? undefined : ipaddr.parse(text);
        return address?.kind() === range[0].kind() && address.match(range);
      },
      explain: () => `has no address in ${network}`,
    };
  },
};
