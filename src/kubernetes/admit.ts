// Decides what a new pod gets, from Fluid's labels on it and the claims among its volumes.
import { dataAffinity, type DatasetSite } from '../model/data-affinity.js';
import { quote } from '../model/errors.js';
import { datasetKey } from '../model/fleet.js';
import type { LocalityTier } from '../model/policy.js';
import { isLabelKey, isLabelValue } from './labels.js';
import { affinityPatch } from './patch.js';
import type { Pod, Verdict } from './review.js';
import type { CachedDataset, DatasetSource, Finding, Labels } from './source.js';

const SCHEDULING_LABEL = /^fluid\.io\/dataset\.(.+)\.sched$/;
const NEEDS_UID = 'name makes no valid node label; it needs a uid that does';

export const UNCHANGED: Verdict = { patch: [], warnings: [] };

export async function admit(
  pod: Pod,
  namespace: string,
  source: DatasetSource,
  tiers: readonly LocalityTier[],
): Promise<Verdict> {
  const labels = pod.metadata?.labels ?? {};
  if (!optsIn(labels)) return UNCHANGED;
  const named = (name: string) => quote(datasetKey({ name, namespace }));
  const { required, warnings } = readSchedulingLabels(labels);
  const claims = (pod.spec.volumes ?? []).flatMap((volume) => volume.persistentVolumeClaim?.claimName ?? []);
  const names = [...new Set([...claims, ...required])];
  const findings = await source.find(namespace, names);
  const found = new Map(names.map((name, at) => [name, findings[at]]));
  const datasets = findings.filter(isCached);

  for (const [name, finding] of found) {
    if (typeof finding !== 'object' || isCached(finding)) continue;
    const broken = `the dataset ${named(name)}, but it refers to ${quote(finding.target)}, which does not exist`;
    if (required.includes(name)) return { refusal: `the pod requires ${broken}` };
    warnings.push(`the pod claims ${broken}`);
  }

  const requiredLabels = new Set<string>();
  for (const name of required) {
    const finding = found.get(name);
    const dataset = isCached(finding) ? finding : datasets.find((each) => each.name === name);
    if (!dataset) return { refusal: `the pod requires the dataset ${named(name)}, which does not exist` };
    if (!isLabelKey(dataset.cacheLabel)) {
      return { refusal: `the pod requires the dataset ${named(name)}, whose ${NEEDS_UID}` };
    }
    requiredLabels.add(dataset.cacheLabel);
  }

  for (const name of claims.filter((claim) => found.get(claim) === 'missing')) {
    warnings.push(`the claim ${named(name)} does not exist yet, so the pod gets no affinity to it`);
  }
  const sites = new Map<string, DatasetSite>();
  for (const dataset of datasets) {
    const { name, cacheLabel } = dataset;
    if (isLabelKey(cacheLabel)) sites.set(cacheLabel, siteOf(dataset, requiredLabels.has(cacheLabel)));
    else warnings.push(`the pod gets no affinity to the dataset ${named(name)}, whose ${NEEDS_UID}`);
  }

  // Only a pod that is known to use no dataset is kept off the caches.
  if (sites.size === 0 && findings.some((finding) => finding !== 'ordinary')) return { patch: [], warnings };
  return { patch: affinityPatch(pod, dataAffinity([...sites.values()], tiers)), warnings };
}

function isCached(finding: Finding | undefined): finding is CachedDataset {
  return typeof finding === 'object' && 'cacheLabel' in finding;
}

function optsIn(labels: Labels): boolean {
  return (
    labels['fuse.serverful.fluid.io/inject'] === 'true' &&
    labels['fluid.io/enable-injection'] !== 'false' &&
    labels['done.sidecar.fluid.io/inject'] !== 'true' &&
    labels['serverless.fluid.io/inject'] !== 'true' &&
    labels['fuse.sidecar.fluid.io/inject'] !== 'true' // The older name of the last.
  );
}

function readSchedulingLabels(labels: Labels): { required: string[]; warnings: string[] } {
  const required: string[] = [];
  const warnings: string[] = [];
  for (const [key, value] of Object.entries(labels)) {
    const name = SCHEDULING_LABEL.exec(key)?.[1];
    if (name === undefined || value === 'preferred') continue;
    if (value === 'required') required.push(name);
    else warnings.push(`the label ${quote(key)} has no effect: it is ${quote(value)}, not "required"`);
  }
  return { required, warnings };
}

/** A fleet's labels may be any text. No node can have such a value, and no term may hold it. */
function siteOf({ cacheLabel, cacheNodes }: CachedDataset, required: boolean): DatasetSite {
  const valid = (labels: Labels) =>
    Object.fromEntries(Object.entries(labels).filter(([, value]) => isLabelValue(value)));
  return { cacheLabel, required, cacheNodes: cacheNodes.map(valid) };
}
