import { isDeepStrictEqual } from 'node:util';
import type { Result } from '../../model/ops.js';
import { DEFAULT_POLICY, NOVA_POLICY, type Policy } from '../../model/policy.js';

type Status = Result<'status'>;

export function describeStatus(
  { version, protocol, role, leader, revision }: Result<'hello'> & { revision: number },
  status: Status | undefined,
): string[] {
  return [
    `billet ${version}, protocol ${protocol}: ${role === 'leader' ? 'the' : 'a'} ${role}, at revision ${revision}.`,
    ...(role === 'follower' ? [leader ? `The leader is at ${leader}.` : 'It knows of no leader.'] : []),
    ...(status ? [...describePolicy(status), ...describeDaemons(status)] : []),
  ];
}

/** By what sets it apart from the nearer set of defaults. */
function describePolicy({ policy, policy_digest, reload_error }: Status): string[] {
  const differences = (defaults: Policy) =>
    (Object.keys({ ...defaults, ...policy }) as (keyof Policy)[])
      .filter((option) => !isDeepStrictEqual(policy[option], defaults[option]))
      .map((option) => `  ${option}: ${JSON.stringify(policy[option]) ?? 'not set'}`);
  const [fromOwn, fromNova] = [differences(DEFAULT_POLICY), differences(NOVA_POLICY)];
  const [whose, lines] = fromNova.length < fromOwn.length ? ['Nova', fromNova] : ['billet', fromOwn];
  return [
    `Policy ${policy_digest}: ${whose}'s defaults${lines.length > 0 ? ', but for' : '.'}`,
    ...lines,
    ...(reload_error ? [`The last reload failed, so the files say otherwise: ${reload_error}`] : []),
  ];
}

function describeDaemons({ daemons, daemons_agree }: Status): string[] {
  if (!daemons) return ["The store's other daemons cannot be listed; the log has the cause."];
  if (daemons.length === 1) return [];
  return [
    `The store's ${daemons.length} daemons ${daemons_agree ? 'agree' : 'do not agree'} on the policy:`,
    ...daemons.map(
      ({ address, role, version, policy_digest }) =>
        `  ${policy_digest}  ${address}, ${role}, billet ${version}`,
    ),
  ];
}
