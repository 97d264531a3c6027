import type { InlineFlavor, InlineImage } from './fleet.js';
import type { Host } from './host.js';
import type { Hints } from './request.js';
import type { ResourceUse } from './results.js';

export interface PluginHost extends Host {
  availability_zone: string;
  /** The values that the host's aggregates give each key. */
  metadata: Record<string, string[]>;
  instances: number;
  builds_in_flight: number;
  resources: Record<string, ResourceUse>;
}

export interface PluginRequest {
  flavor?: InlineFlavor;
  image?: InlineImage;
  project?: string;
  availability_zone?: string;
  hints?: Hints;
}

/**
 * The default export of a plug-in module. Its functions must be pure: their answers are cached until the
 * host changes, and they run on several threads.
 */
export interface Plugin {
  name: string;
  /** The request's fields that it needs; by default all. Requests that agree on them share answers. */
  reads?: (keyof PluginRequest)[];
  /** True lets the host through. False, or a sentence that says why not, stops it. */
  filter?(host: PluginHost, request: PluginRequest): boolean | string;
  /** Higher is better. The values are normalised, then multiplied. */
  weigh?(host: PluginHost, request: PluginRequest): number;
  /** By default 1. */
  multiplier?: number;
}
