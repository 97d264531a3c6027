// Reading what a host's aggregates say under one key.
import { own, parseDecimal } from '../model/values.js';
import type { Membership } from './layout.js';

/** Every value, with comma-separated lists taken apart. */
export function listedValues({ metadata }: Membership, key: string): string[] {
  return (own(metadata, key) ?? []).flatMap((value) => value.split(',').map((each) => each.trim()));
}

/** Where aggregates disagree on a number, the smallest wins. */
export function smallestValue({ metadata }: Membership, key: string): number | undefined {
  const values = own(metadata, key);
  return values?.reduce((least, value) => Math.min(least, parseDecimal(value)), Infinity);
}

/** The keys that `smallestValue` is asked for, and that must therefore be numbers. */
export const NUMERIC_KEY =
  /_weight_multiplier$|^(cpu|ram|disk)_allocation_ratio$|^max_(instances|io_ops)_per_host$/;
