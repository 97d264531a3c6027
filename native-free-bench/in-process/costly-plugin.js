// Stands in for a filter that does real work on each host: it hashes long, and passes three hosts in four.
const HASH_ROUNDS = 10_000;

export default {
  name: 'CostlyFilter',
  reads: ['project'],
  filter(host, { project }) {
    const text = `${project}/${host.name}`;
    let hash = 0;
    for (let i = 0; i < HASH_ROUNDS; i++)
      hash = Math.imul(hash ^ text.charCodeAt(i % text.length), 0x01000193);
    return hash >>> 30 !== 0;
  },
};
