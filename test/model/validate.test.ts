import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Fleet } from '../../src/model/fleet.js';
import { canonicalJson, own, parseDecimal } from '../../src/model/values.js';
import { Request } from '../../src/model/request.js';
import { validator } from '../../src/model/validate.js';
import { errorOf } from '../support/fixtures.js';

const request = (fields) => () => validator(Request)({ instances: ['a'], flavor: 'm1', ...fields });
const host = (fields) => () => validator(Fleet)({ hosts: [{ name: 'h0' }, { name: 'h1', ...fields }] });
const sized = (fields) => request({ flavor: { vcpus: 1, ram: 1, ...fields } });
const WHOLE = 'must be a whole number from 1 to 1099511627776';

const faults = [
  ['a missing field', request({ flavor: undefined }), 'flavor', 'flavor is required', 'missing_field'],
  ['a nil one', sized({ ram: null }), 'flavor.ram', 'ram is required', 'missing_field'],
  [
    'a mistyped field',
    request({ availabilty_zone: 'a' }),
    'availabilty_zone',
    'unknown field "availabilty_zone"; did you mean "availability_zone"?',
    'unknown_field',
  ],
  [
    'an unknown hint',
    request({ hints: { reservation: 'r' } }),
    'hints.reservation',
    'unknown field "reservation"',
    'unknown_field',
  ],
  [
    'a field called constructor',
    request({ constructor: 1 }),
    'constructor',
    'unknown field "constructor"',
    'unknown_field',
  ],
  [
    'a field called __proto__',
    request({ ['__proto__']: {} }),
    '__proto__',
    'unknown field "__proto__"',
    'unknown_field',
  ],
  ['an empty list', request({ instances: [] }), 'instances', 'instances may not be empty'],
  ['text for a list', request({ among: 'h1' }), 'among', 'among must be a list, not "h1"'],
  [
    'an empty id',
    request({ instances: ['a', ''] }),
    'instances[1]',
    'instances must be text of 1 to 255 characters, not ""',
  ],
  [
    'nil in a list',
    request({ among: [null] }),
    'among[0]',
    'among must be text of 1 to 255 characters, not nil',
  ],
  ['text for a number', sized({ vcpus: '2' }), 'flavor.vcpus', `vcpus ${WHOLE}, not "2"`],
  ['a fraction', sized({ vcpus: 1.5 }), 'flavor.vcpus', `vcpus ${WHOLE}, not 1.5`],
  ['NaN', sized({ ram: NaN }), 'flavor.ram', `ram ${WHOLE}, not NaN`],
  [
    'a number for a flavor',
    request({ flavor: 100 }),
    'flavor',
    'flavor must be text of 1 to 255 characters or a map, not 100',
  ],
  [
    'binary data for text',
    request({ project: new Uint8Array(2) }),
    'project',
    'project must be text of 1 to 255 characters, not binary data',
  ],
  ['a word for a flag', request({ dry_run: 'yes' }), 'dry_run', 'dry_run must be true or false, not "yes"'],
  [
    'a list under a key with a slash',
    host({ labels: { 'a.io/b~c': [1] } }),
    'hosts[1].labels.a.io/b~c',
    'a.io/b~c must be text or a number or true or false, not a list of 1',
  ],
  [
    'the key __proto__',
    host({ labels: { ['__proto__']: 'x' } }),
    'hosts[1].labels.__proto__',
    '"__proto__" cannot be a key here',
  ],
  [
    'the key that MessagePack makes of it',
    sized({ extra_specs: { __proto_: 'x' } }),
    'flavor.extra_specs.__proto_',
    '"__proto_" cannot be a key here',
  ],
  [
    'a class in lower case',
    host({ inventory: { vcpu: { total: 1 } } }),
    'hosts[1].inventory.vcpu',
    '"vcpu" cannot be a key here: use capital letters, digits and underscores',
  ],
  [
    'a trait in lower case',
    host({ traits: ['avx'] }),
    'hosts[1].traits[0]',
    'traits must be capital letters, digits and underscores, not "avx"',
  ],
  [
    'a short triple',
    host({ supported_instances: [['x86_64']] }),
    'hosts[1].supported_instances[0]',
    'supported_instances must be a list of 3, not a list of 1',
  ],
  [
    'an unknown word',
    host({ taints: [{ key: 'k', effect: 'Never' }] }),
    'hosts[1].taints[0].effect',
    'effect must be "NoSchedule" or "PreferNoSchedule" or "NoExecute", not "Never"',
  ],
  ['a list for the whole', () => validator(Fleet)([]), '', 'the value must be a map, not a list of 0'],
];
for (const [name, check, path, message, reason = 'bad_value'] of faults) {
  test(`validation names ${name}`, () =>
    assert.deepEqual(errorOf(check), { code: 'invalid', reason, message, path }));
}

test('nil is the same as absent, at any depth', () => {
  assert.deepEqual(request({ image: null, hints: { query: null } })(), {
    instances: ['a'],
    flavor: 'm1',
    hints: {},
  });
});

test('too many entries, and nesting without end, are too large', () => {
  const endless = {};
  endless.custom = endless;
  assert.equal(errorOf(request({ hints: endless })).code, 'too_large');
  const { code, message } = errorOf(request({ instances: Array(10_001).fill('a') }));
  assert.deepEqual([code, message], ['too_large', 'instances may have at most 10000 entries']);
});

test('a message quotes only the start of a long value', () => {
  assert.ok(errorOf(request({ project: 'x'.repeat(100_000) })).message.endsWith(`not "${'x'.repeat(80)}…"`));
});

test('only decimal text is a number', () => {
  assert.deepEqual([' 1.5 ', '-.5', '+1e3', '2.'].map(parseDecimal), [1.5, -0.5, 1000, 2]);
  for (const text of ['', ' ', '0x10', '1,5', 'Infinity', '1e999', '1 2'])
    assert.equal(parseDecimal(text), NaN, text);
});

test("a user's key never reaches a prototype", () => {
  assert.deepEqual(
    [own({}, 'constructor'), own({}, '__proto__'), own({ constructor: 1 }, 'constructor')],
    [undefined, undefined, 1],
  );
});

test('canonical JSON orders keys, but not lists', () => {
  assert.equal(canonicalJson({ b: [2, { d: 1, c: null }], a: 1 }), '{"a":1,"b":[2,{"c":null,"d":1}]}');
});
