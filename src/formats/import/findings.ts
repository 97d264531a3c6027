// What the importers find in single files. `assemble` makes one fleet of it.
import type { Aggregate, Flavor, InlineFlavor, InlineImage, ServerGroup } from '../../model/fleet.js';
import type { Host, Inventory } from '../../model/host.js';
import type { Adoption } from '../../model/placement.js';
import type { Source } from '../source.js';
import type { ComputeConf } from './compute-options.js';
import type { Machine, PciFunction } from './hardware.js';
import type { Warnings } from './warnings.js';

export interface DomainCell {
  vcpus: number[];
  memoryMb: number;
  /** The host nodes that its memory is bound to. */
  hostNodes: number[];
  pageKb?: number;
}

/** A guest as libvirt runs it. */
export interface Domain {
  id: string;
  flavor: InlineFlavor;
  image?: InlineImage;
  project?: string;
  bootsFromVolume?: boolean;
  /** The host CPUs that a vCPU may run on, unless `affinity` has its own. */
  cpuset: number[];
  affinity: Map<number, number[]>;
  /** Of its I/O threads too. */
  emulatorCpus: number[];
  realtimeVcpus: number[];
  /** One cell, if the guest sees no NUMA topology. */
  cells: DomainCell[];
  devices: string[];
}

/** A guest as Nova lists it. */
export interface Server extends Omit<Adoption, 'host' | 'flavor'> {
  host?: string;
  /** The flavor itself, or the id and name by which to find it. */
  flavor: InlineFlavor | string[];
}

/** OpenStack tells objects apart by id, and billet by name. */
export interface Identified<T> {
  id: string;
  object: T;
}

/** A host as a list has it. A row may give a ratio, and leave the total to another file. */
export interface Listing extends Omit<Host, 'inventory'> {
  inventory?: Record<string, Partial<Inventory>>;
}

export interface ListedHost {
  host: Listing;
  /** Which of its two names an OpenStack list has. */
  namedAs?: 'node' | 'service';
  /** Whether guests are said to run on it. */
  isInUse?: boolean;
}

/** A row of Placement's list of providers. */
export interface ListedProvider {
  uuid: string;
  name: string;
  /** Its UUID. */
  parent?: string;
}

export interface Findings {
  // These do not say which host they are of.
  machine?: Machine;
  pciFunctions?: PciFunction[];
  provider?: Pick<Host, 'inventory' | 'traits'>;
  /** The UUIDs of a provider's aggregates. */
  memberOf?: string[];
  conf?: ComputeConf;
  domain?: Domain;

  hasSchedulerOptions?: boolean;
  /** It is no whole list: it shows objects one by one, or is a page that has a next. */
  isPart?: boolean;
  hosts?: ListedHost[];
  providerList?: ListedProvider[];
  aggregates?: Aggregate[];
  flavors?: Identified<Flavor>[];
  groups?: (Identified<ServerGroup> & { members: string[] })[];
  servers?: Server[];
}

export interface Reading extends Findings {
  /** As messages name it. */
  file: string;
  format: string;
  /** The host that it is of, if its folder says so. */
  owner?: string;
}

export type Recognised = Findings & { format: string };

/** Gives nothing for a file in another format, and throws for a faulty one in its own. */
export type Importer = (source: Source, warnings: Warnings) => Recognised | undefined;

/** What the user adds to the files. */
export interface ImportOptions {
  name?: string;
  memoryMb?: number;
  diskGb?: number;
  siblings?: 'adjacent' | 'apart';
  threads?: number;
  dedicatedCpus?: string;
  sharedCpus?: string;
  pinSet?: 'dedicated' | 'shared';
  /** The fleet is to be loaded by itself, so a list of hosts is all the hosts that there are. */
  standsAlone?: boolean;
}
