// The control plane of docs/guides/write-a-client.md, on plain HTTP. It uses nothing of billet's code.
const OWNER = 'small-cloud';
const TOMBSTONE_MS = 300_000;

/** Says whether the guest runs. It may ask for more time. */
type Boot = (placement, extend) => Promise<boolean>;

export class ControlPlane {
  constructor(
    private readonly url,
    private readonly token,
  ) {}

  async create(id, { holdMs = 30_000, ...wishes }, boot: Boot = async () => true) {
    const request = { ...wishes, owner: OWNER };
    if (request.group)
      await this.call('apply', {
        fleet: { server_groups: [{ name: request.group, policy: 'anti-affinity' }] },
      });
    const { result, revision } = await this.call('schedule', {
      requests: [{ instances: [id], hold_ms: holdMs, ...request }],
    });
    const hold = { instances: [id], up_to_revision: revision };
    const extend = async (hold_ms) => onlyEntry((await this.call('extend', { ...hold, hold_ms })).result);

    let [placement] = onlyEntry(result).placements;
    for (let attempt = 1; !(await boot(placement, extend)); attempt++) {
      try {
        ({ placement } = (await this.call('retry', { instance: id, attempt })).result);
      } catch (error) {
        await this.call('revert', hold);
        throw error;
      }
    }

    const confirmed = (await this.call('confirm', hold)).result;
    if (confirmed[0].error?.reason === 'unknown_instance') {
      const { instance, host, numa, devices, emulator_cpus, idle_cpus } = placement;
      const allocations = [{ ...request, instance, host, numa, devices, emulator_cpus, idle_cpus }];
      onlyEntry((await this.call('adopt', { allocations })).result);
    } else onlyEntry(confirmed);
    return placement;
  }

  /** `copy` gets the destination, and says whether the guest has arrived. */
  async migrate(id, copy) {
    const { result, revision } = await this.call('move', { instance: id, kind: 'migrate' });
    const op = (await copy(result.placement)) ? 'confirm' : 'revert';
    onlyEntry((await this.call(op, { instances: [id], up_to_revision: revision })).result);
  }

  async delete(id) {
    await this.call('release', { instances: [id], tombstone_ms: TOMBSTONE_MS });
  }

  async deleteGroup(name) {
    await this.call('remove', { server_groups: [name] });
  }

  async guests() {
    return (await this.call('allocations', { owner: OWNER })).result.allocations;
  }

  private async call(op, args) {
    const headers = { authorization: `Bearer ${this.token}` };
    const response = await fetch(`${this.url}/v1/${op}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(args),
    });
    return unlessFailed(await response.json());
  }
}

function unlessFailed(answer) {
  if (answer.error) throw Object.assign(new Error(answer.error.message), answer.error);
  return answer;
}

const onlyEntry = ([entry]) => unlessFailed(entry);
