import ipaddr from 'ipaddr.js';
import { invalid, quote } from './errors.js';

/** The library alone would also take `192.0.2` and octal, and read them as some other address. */
export function checkIpAddress(text: string, path: string): void {
  if (!ipaddr.IPv4.isValidFourPartDecimal(text) && !ipaddr.IPv6.isValid(text)) {
    throw invalid(path, `${quote(text)} is not an IP address`);
  }
}
