// What a nova.conf says of a compute host. compute-conf.ts reads it.
import type { CpuChoice } from './cpu-choice.js';
import type { DeviceSpec } from './device-spec.js';

export interface ReservedPages {
  node: number;
  sizeKb: number;
  count: number;
}

/** Has a key only for what the file sets, even to nothing, so that a later file can be laid over it. */
export interface ComputeConf {
  pinSet?: CpuChoice;
  dedicatedSet?: CpuChoice;
  sharedSet?: CpuChoice;
  managesPower?: boolean;
  reservedCpus?: number;
  reservedMemoryMb?: number;
  reservedDiskMb?: number;
  reservedPages?: ReservedPages[];
  cpuRatio?: number;
  ramRatio?: number;
  diskRatio?: number;
  initialCpuRatio?: number;
  initialRamRatio?: number;
  initialDiskRatio?: number;
  deviceSpecs?: DeviceSpec[];
  computeDriver?: string;
  virtType?: string;
  cpuMode?: string;
  imagesType?: string;
  forcesRawImages?: boolean;
  hasTpm?: boolean;
  tpmSecrets?: string[];
}
