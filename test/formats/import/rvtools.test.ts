import assert from 'node:assert/strict';
import { test } from 'node:test';
import { assertWarns, imported } from './support.js';

const SHEET = `Host,Datacenter,Cluster,in Maintenance Mode,HT Available,HT Active,# CPU,# Cores,# Memory,# VMs,# vCPUs,Assigned License(s)
a,east,prod,False,True,True,2,20,"262,100",9,36,one; two
b,west,prod,True,True,False,2,24,393100,0,0,
c,west,test,False,False,False,1,4,8192,0,0,
`;

test("RVTools' hosts have their threads, their maintenance and their clusters", async () => {
  const result = await imported({ SHEET });
  const { hosts, aggregates } = result.fleet;
  assert.deepEqual(hosts[0], {
    name: 'a',
    enabled: true,
    inventory: { VCPU: { total: 40 }, MEMORY_MB: { total: 262_100 } },
    traits: ['HW_CPU_HYPERTHREADING'],
    labels: { datacenter: 'east', cluster: 'prod' },
  });
  assert.deepEqual([hosts[1].enabled, hosts[1].inventory.VCPU.total], [false, 24]);
  assert.deepEqual(aggregates, [
    { name: 'east/prod', hosts: ['a'] },
    { name: 'west/prod', hosts: ['b'] },
    { name: 'test', hosts: ['c'] },
  ]);
  assertWarns(result, /^host a: it runs guests/m);
});
