import assert from 'node:assert/strict';
import { create } from 'xmlbuilder2';
import { parseConfig } from '../../src/formats/config-file.js';
import { renderDomain } from '../../src/formats/libvirt.js';

/** The policy of a nova.conf that must draw no warning. */
export async function policyOf(novaConf) {
  const { config, warnings } = await parseConfig({ name: 'nova.conf', text: novaConf });
  assert.deepEqual(warnings, []);
  return config.policy;
}

/** A placed guest's libvirt XML, as a function from a tag to the attributes and text of its elements. */
export function domainOf(engine, instance) {
  const [allocation] = engine.call('allocations', { instances: [instance] }).allocations;
  const document = create(renderDomain(allocation)).node;
  return (tag) =>
    Array.from(document.getElementsByTagName(tag), (element) => ({
      ...Object.fromEntries(Array.from(element.attributes, ({ name, value }) => [name, value])),
      ...(element.textContent.trim() && { text: element.textContent }),
    }));
}
