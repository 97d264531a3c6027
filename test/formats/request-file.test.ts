import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { test } from 'node:test';
import { readQuestions, readRequests } from '../../src/formats/request-file.js';
import { fileOf, refusal } from './support.js';

const text = '{instances: [01], flavor: {vcpus: 1, ram: 512, extra_specs: {v: 1.0}}, image: 12.10}';
const request = {
  instances: ['01'],
  flavor: { vcpus: 1, ram: 512, extra_specs: { v: '1.0' } },
  image: '12.10',
};

const forms = [
  { name: 'one request', text, count: 1 },
  { name: 'a list', text: `- ${text}\n- ${text}`, count: 2 },
  { name: 'a batch', text: `requests: [${text}]`, count: 1 },
  { name: 'several documents', text: `${text}\n---\n[${text}, ${text}]`, count: 3 },
];

for (const { name, text, count } of forms) {
  test(`requests: ${name}`, async () => {
    assert.deepEqual(await readRequests(fileOf('r.yaml', text)), Array(count).fill(request));
  });
}

test('requests: - is standard input', () => {
  const script = `import { readRequests } from './src/formats/request-file.ts';
    console.log(JSON.stringify(await readRequests('-')));`;
  const flags = ['--import', 'tsx', '--input-type=module', '--eval', script];
  assert.deepEqual(JSON.parse(execFileSync(process.execPath, flags, { input: text })), [request]);
});

test('requests: only a question may leave out its instances', async () => {
  const path = fileOf('r.yaml', `- ${text}\n- flavor: small`);
  assert.equal(await refusal(readRequests(path)), 'r.yaml:2: instances is required');
  assert.deepEqual(await readQuestions(path), [request, { flavor: 'small' }]);
});

test('requests: an empty list is refused', async () => {
  assert.equal(await refusal(readRequests(fileOf('r.json', '[]'))), 'r.json: there is no request in it');
});
