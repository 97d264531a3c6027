// Writes records as format 1 did, which billet itself no longer can. docs/storage.md has the layout.
import { seal } from '../../src/store/checksum.js';
import { objectTuple } from '../../src/store/record.js';

const orNull = (value, write = (each) => each) => (value === undefined ? null : write(value));

/** A row of consecutive entries. What format 1 had no place for is left out. */
export function format1Row(key, entries) {
  const [texts, lines] = [[], []];
  const placeIn = (list, item) => list.indexOf(item) + 1 || list.push(item);
  const text = (value) => (value === undefined ? 0 : placeIn(texts, value));
  const list = (values) => values.map(text);
  const line = (value) => placeIn(lines, JSON.stringify(value));
  const spec = ({ flavor, image, flavorByName, imageByName, bootFromVolume, resources }) =>
    line([flavor, orNull(image), flavorByName + 2 * imageByName + 4 * bootFromVolume, resources]);
  const cell = ({ hostNode, vcpus, memoryMb, pageKb, pins, floatingVcpus, hostCpus }) => [
    ...[hostNode, text(vcpus), memoryMb, pageKb],
    ...[pins, floatingVcpus, text(hostCpus)],
  ];
  const seat = ({ cells, emulatorCpus, idleCpus, devices }) => [
    cells.map(cell),
    emulatorCpus,
    idleCpus,
    list(devices),
  ];
  const move = (open) => [
    ...[open.kind, text(open.host), spec(open.spec), orNull(open.seat, seat)],
    ...[open.weight, orNull(open.alternates, list), open.openedAt],
  ];
  const details = (of) => [
    ...[
      orNull(of.owner, text),
      orNull(of.constraints, line),
      orNull(of.alternates, list),
      orNull(of.expiresAt),
    ],
    ...[orNull(of.cohort, ([id, size]) => [text(id), size]), orNull(of.ended), orNull(of.move, move)],
    ...[orNull(of.retried, ({ attempt, hosts }) => [attempt, list(hosts)]), orNull(of.hasRun)],
  ];
  const section = ({ revision, objects, released, lapsed, claims }) => [
    ...[objects.map(objectTuple), released, lapsed, claims.map(({ instance }) => instance)],
    claims.flatMap((claim) => [
      ...[text(claim.host), spec(claim.spec), text(claim.project), text(claim.zone), text(claim.group)],
      revision - claim.revision,
    ]),
    claims.map((claim, at) => [at, orNull(claim.seat, seat), orNull(claim.details, details)]),
  ];
  const sections = entries.map(section);
  const weights = Float64Array.from(entries.flatMap(({ claims }) => claims.map(({ weight }) => weight)));
  const json = [...lines, JSON.stringify([entries[0].revision, texts, sections])].join('\n');
  const parts = [Uint32Array.of(0, weights.length).buffer, weights.buffer, json];
  return seal({ key, bytes: Buffer.concat(parts.map((part) => Buffer.from(part))) });
}
