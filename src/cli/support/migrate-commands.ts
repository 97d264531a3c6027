// A plan as a POSIX shell script for OpenStack's client.
import { join } from 'shlex';
import type { PlannedMove } from '../../model/plans.js';
import { invalid, quote } from '../../model/errors.js';
import { listAll, type Caller } from './caller.js';
import { printable } from './terminal.js';

// 2.56 is the first version of Nova's API in which every kind of move takes a host, and checks it. The client's
// --wait is no use: it never ends for a paused server, and reports success when Nova has refused the host. Nor is
// its exit code: 6.0 fails after it has started an evacuation.
// A host follows `=` and a server `--`, so that neither can be read as an option.
const START = `#!/bin/sh
# Moves one server at a time, and exits with 1 unless each is then on its planned host.
: "\${MOVE_TIMEOUT:=3600}"
failed=0

server() { openstack --os-compute-api-version=2.56 server "$@"; }

look() {
  seen=$(server show -f value -c OS-EXT-SRV-ATTR:host -c OS-EXT-STS:task_state -c status -- "$1") || return
  { read -r host; read -r task; read -r state; } <<END
$seen
END
}

settle() {
  deadline=$(($(date +%s) + MOVE_TIMEOUT))
  while look "$1" || return; [ "$task" != None ] && [ "$(date +%s)" -lt "$deadline" ]; do sleep 2; done
}

# move HOW SERVER HOST
move() {
  host=unknown task=unknown state=unknown
  if look "$2" && { [ "$host" = "$3" ] || "$@"; settle "$2"; } &&
    [ "$host" = "$3" ] && [ "$task" = None ] && [ "$state" != ERROR ]; then
    printf '%s is on %s, %s\\n' "$2" "$host" "$state"
  else
    printf '%s has not moved to %s: it is on %s, %s, task %s\\n' "$2" "$3" "$host" "$state" "$task" >&2
    failed=1
  fi
}
`;

const WAYS = {
  live: `# Nova moves only active and paused servers live.
live() {
  case $state in
    SHUTOFF) server migrate --host="$2" -- "$1" ;;
    *) server migrate --live-migration --host="$2" -- "$1" ;;
  esac
}
`,
  cold: 'cold() { server migrate --host="$2" -- "$1"; }\n',
  evacuate: `# For a host that is down. Fence it first: a disk that is not shared is rebuilt from its image.
evacuate() { server evacuate --host="$2" -- "$1" >/dev/null; }
`,
};

export async function migrateCommands(
  caller: Caller,
  moves: readonly PlannedMove[],
  migration: 'live' | 'cold',
): Promise<string[]> {
  if (moves.length === 0) return [];
  const names = [...new Set(moves.flatMap(({ from, to }) => [from, to]))];
  const hosts = new Map((await listAll(caller, 'hosts', { names })).map((host) => [host.name, host]));
  const steps = moves.map(({ instance, from, to }) => {
    const { up, forced_down } = hosts.get(from) ?? {};
    const way = up === false || forced_down ? ('evacuate' as const) : migration;
    // Nova knows a destination by its compute service.
    return { way, line: join(['move', way, plain(instance), plain(hosts.get(to)?.service ?? to)]) };
  });
  const ways = Array.from(new Set(steps.map(({ way }) => way)), (way) => WAYS[way]);
  return [START, ...ways, ...steps.map(({ line }) => line), 'exit $failed'].join('\n').split('\n');
}

/** Printed with its escapes, such a name would be another name to the shell. */
function plain(name: string): string {
  if (printable(name) === name) return name;
  throw invalid('', `${quote(name)} has a control character, so it cannot go in a command; use --json`);
}
