import assert from 'node:assert/strict';
import { test } from 'node:test';
import { describeQuestion, questionOf } from '../../src/console/explain/question.js';

const ask = (fields) => questionOf((name) => fields[name] ?? '');
const sized = (specs) => ({ vcpus: '2', ram: '512', specs });
const ofSize = (extra_specs) => ({ flavor: { vcpus: 2, ram: 512, disk: 0, extra_specs } });

const questions = [
  ['empty fields are left out', { flavor: 'm1', image: ' ', project: 'p' }, { flavor: 'm1', project: 'p' }],
  ['a size', sized(''), ofSize({})],
  ['specs as they are pasted', sized('\r\n a = 1 \r\n\r\nb="x y"\r\n'), ofSize({ a: '1', b: 'x y' })],
  ['a value with an operator', sized('cpu=>= 4\nempty='), ofSize({ cpu: '>= 4', empty: '' })],
  ['a key that objects have', sized('constructor=1'), ofSize({ constructor: '1' })],
  ['other fields', { flavor: 'm1', more: '{"among": ["h"]}' }, { flavor: 'm1', among: ['h'] }],
];

for (const [name, fields, request] of questions) {
  test(`question: ${name}`, () => assert.deepEqual(ask(fields), request));
}

const mistakes = [
  ['a spec with no value', sized('a=1\n\nb: 2'), /line 3 of the extra specs is not key=value: b: 2/],
  ['a spec with no key', sized('=1'), /line 1 .* not key=value/],
  ['a spec given twice', sized('a=1\na=2'), /line 2 .* "a" a second time/],
  ['two specs on one line', sized("a='1', b='2'"), /line 1 .* one spec a line/],
  ['two bare specs on one line', sized('hw:a=1 hw:b=2'), /line 1 .* one spec a line/],
  ['a pasted flag', sized('--property a=1'), /line 1 .* one spec a line/],
  ['broken JSON', { flavor: 'm1', more: '{among' }, /not JSON/],
  ['JSON that is a list', { flavor: 'm1', more: '[]' }, /must be a JSON object/],
  ['a field given both ways', { flavor: 'm1', more: '{"flavor": "m2"}' }, /"flavor" is given both/],
];

for (const [name, fields, message] of mistakes) {
  test(`question: ${name} is refused`, () => assert.throws(() => ask(fields), message));
}

const descriptions = [
  ['a flavor', { flavor: 'm1' }, undefined, 'm1'],
  ['a size', sized('hw:a=1'), undefined, '2 vCPUs, 512 MiB of memory, no disk, hw:a=1'],
  ['other fields', { flavor: 'm1', more: '{"among": ["h"]}' }, undefined, 'm1, among ["h"]'],
  ['an assumed zone', { flavor: 'm1' }, 'az1', 'm1, availability zone az1 (default_schedule_zone)'],
  ['a stated zone', { flavor: 'm1', availability_zone: 'az2' }, 'az1', 'm1, availability zone az2'],
];

for (const [name, fields, defaultZone, words] of descriptions) {
  test(`a question in words: ${name}`, () => assert.equal(describeQuestion(ask(fields), defaultZone), words));
}
