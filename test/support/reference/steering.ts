// Kubernetes' selectors and taints, and server groups: what the filters and the weighers both read.

export function matchesTerm({ labels = {} }, { matchExpressions }) {
  return matchExpressions.every(({ key, operator, values }) => {
    if (operator === 'In' || operator === 'NotIn')
      return values.includes(labels[key]) === (operator === 'In');
    return key in labels === (operator === 'Exists');
  });
}

export function untolerated({ taints = [] }, { tolerations = [] }, effects) {
  const isTolerated = (taint) =>
    tolerations.some(({ key, effect = taint.effect }) => key === taint.key && effect === taint.effect);
  return taints.filter((taint) => effects.includes(taint.effect) && !isTolerated(taint));
}

export function domainOf(host, { scope }) {
  return scope ? host.labels?.[scope] : host.name;
}

/**
 * The domain of each member of a group but `own`. A member on a host that lacks the label is in none. One that is moving
 * between domains is in both of `members`, and in neither of `settled`.
 */
export function membersOf(hosts, group, own?) {
  const byInstance = new Map();
  for (const host of hosts) {
    for (const { request, placement } of host.claims) {
      if (request.group !== group.name || placement.instance === own) continue;
      byInstance.set(
        placement.instance,
        (byInstance.get(placement.instance) ?? new Set()).add(domainOf(host, group)),
      );
    }
  }
  const domainsOf = (sets) => sets.flatMap((set) => [...set]).filter((domain) => domain !== undefined);
  const all = [...byInstance.values()];
  const staying = all.filter(({ size }) => size === 1);
  return { members: domainsOf(all), settled: domainsOf(staying), isInTransit: staying.length < all.length };
}

export function membersBeside(host, { group, members }) {
  return members.filter((domain) => domain === domainOf(host, group)).length;
}
