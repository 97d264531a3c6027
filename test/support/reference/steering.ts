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

/** The domain of each member of a group. A member on a host that lacks the label is in none. */
export function memberDomains(hosts, group) {
  return hosts
    .flatMap((host) => host.claims.filter(({ request }) => request.group === group.name).map(() => host))
    .map((host) => domainOf(host, group))
    .filter((domain) => domain !== undefined);
}

export function membersBeside(host, { group, members }) {
  return members.filter((domain) => domain === domainOf(host, group)).length;
}
