import { Lazy } from 'cdktf';
import { declare, promiseFlows, Workload } from '../../..';
import { objectsOf, plainStack } from '../../support/stacks';

test('a promised flow may hold tokens for text and for numbers', () => {
  const stack = plainStack();
  const flow = (name, to) => ({ name, expect: 'reachable', from: { namespace: 'shop', workload: 'web' }, to });
  promiseFlows(
    stack,
    flow('plain', { host: 'db', port: 5432 }),
    flow('text', { host: `${Lazy.stringValue({ produce: () => 'api' })}.shop`, port: 80 }),
    flow('number', { host: 'cache', port: Lazy.numberValue({ produce: () => 6379 }) }),
  );
  expect(stack.toTerraform()['//'].underlay.flows.map(({ to }) => to)).toEqual([
    { host: 'db', port: 5432 },
    { host: 'api.shop', port: 80 },
    { host: 'cache', port: 6379 },
  ]);
});

test('a token is resolved wherever a declaration holds it', () => {
  const stack = plainStack();
  const spec = Lazy.anyValue({ produce: () => ({ type: 'ClusterIP' }) });
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 'db' } };
  declare(stack, {
    implied: [{ ...service, spec }],
    images: { mirror: Lazy.stringValue({ produce: () => 'm.test' }) },
  });
  expect(stack.toTerraform()['//'].underlay).toMatchObject({
    implied: [{ ...service, spec: { type: 'ClusterIP' } }],
    images: { mirror: 'm.test' },
  });
});

test('a workload that changes after one synthesis is written anew', () => {
  const stack = plainStack();
  const web = new Workload(stack, 'web', { name: 'web', namespace: 'shop', image: 'registry.test/web:1' });
  const variables = () =>
    objectsOf(stack.toTerraform()).find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].env;
  web.addEnv('MODE', 'first');
  expect(variables()).toEqual([{ name: 'MODE', value: 'first' }]);
  web.addEnv('MODE', 'second');
  expect(variables()).toEqual([{ name: 'MODE', value: 'second' }]);
});
