const parsed = new Map();

/** The CPUs of `0-3,8`. The reference reads no exclusions. */
export function cpusIn(text = '') {
  if (!parsed.has(text)) parsed.set(text, Object.freeze(parse(text)));
  return parsed.get(text);
}

function parse(text) {
  return text
    .split(',')
    .filter(Boolean)
    .flatMap((part) => {
      const [first, last = first] = part.split('-').map(Number);
      return Array.from({ length: last - first + 1 }, (_, at) => first + at);
    });
}

/** Every host CPU that a placement keeps from other guests. */
export function cpusHeldBy({ numa = [], emulator_cpus, idle_cpus }) {
  const pinned = numa.flatMap(({ pinning = [] }) => pinning.map(([, cpu]) => cpu));
  return [...pinned, ...cpusIn(emulator_cpus), ...cpusIn(idle_cpus)];
}

export function cpusetOf(cpus) {
  return cpus
    .toSorted((a, b) => a - b)
    .filter((cpu) => !cpus.includes(cpu - 1))
    .map((first) => {
      let last = first;
      while (cpus.includes(last + 1)) last++;
      return first === last ? `${first}` : `${first}-${last}`;
    })
    .join();
}
