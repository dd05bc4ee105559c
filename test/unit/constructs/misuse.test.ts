import { TerraformVariable } from 'cdktf';
import {
  Application,
  ClusterJob,
  ClusterProviders,
  GeneratedSecret,
  HelmRelease,
  Manifests,
  Namespace,
  Rollout,
  Routes,
} from '../../..';
import { agynService } from '../../../agyn';
import { plainStack, synthesizeWith } from '../../support/stacks';

const chart = { repository: 'https://charts.test', name: 'cart', version: '1.0.0' };
const place = { name: 'cart', namespace: 'shop' };
const listeners = [{ port: 443, hosts: ['*'] }];
const gateway = { ...place, selector: { istio: 'ingress' }, listeners };
const route = { name: 'cart', gateway, host: 'cart.shop.test', to: { ...place, port: 80 } };
const step = { name: 'first', create: () => ({ fqn: 'a.b' }) };
const refusal = (text) => expect.objectContaining({ name: 'InputError', message: expect.stringContaining(text) });

test.each([
  [ClusterProviders, { context: '' }, 'own/x: context: found ""; expected the name of a kubeconfig context'],
  [ClusterProviders, { context: undefined }, 'own/x: context: found nothing; expected the name'],
  [Namespace, { name: 'my.shop' }, 'own/x: name: found "my.shop"; expected up to 63'],
  [GeneratedSecret, { ...place, name: 'db_url', data: () => ({}) }, 'own/x: name: found "db_url"'],
  [HelmRelease, { ...place, chart, name: 'Cart' }, 'own/x: the release\'s name: found "Cart"'],
  [HelmRelease, { ...place, chart, name: 'a'.repeat(54) }, 'expected up to 53'],
  [HelmRelease, { ...place, chart, namespace: '' }, 'own/x: namespace: found ""'],
  [HelmRelease, { ...place, chart, values: { replicas: Number('two') } }, 'a value is NaN'],
  [Application, { ...place, chart, namespace: 'Shop' }, 'own/x: namespace: found "Shop"'],
  [Application, { ...place, chart: { ...chart, repository: 'ghcr.io/shop' } }, 'expected a URL that starts with'],
  [Manifests, { ...place, objects: [{ apiVersion: 'v1', kind: 'Secret' }] }, 'own/x: objects[0] needs'],
  [Routes, { ...place, routes: [{ ...route, host: 'cart.shop.test:443' }] }, 'route cart: found "cart.shop.test:443"'],
  [Routes, { ...place, routes: [{ ...route, to: { ...place, port: 0 } }] }, 'route cart: found 0; expected a port'],
  [Routes, { ...place, gateways: [{ ...gateway, listeners: [{ port: 70000, hosts: ['*'] }] }] }, 'found 70000'],
  [Routes, { ...place, routes: [{ ...route, name: 'My_Cart' }] }, 'own/x: the name of a route: found "My_Cart"'],
  [GeneratedSecret, { ...place, namespace: 'Shop', data: () => ({}) }, 'own/x: namespace: found "Shop"'],
  [ClusterJob, { ...place, name: 'a'.repeat(45), program: '' }, 'cannot name a Job; use at most 44'],
  [Rollout, { steps: [step, { ...step }] }, 'own/x: two steps are called "first"'],
])('what the cluster would refuse is refused at once: %#', (Construct, props, message) => {
  expect(() => new Construct(plainStack(), 'x', props)).toThrow(refusal(message));
});

test('the longest name passes, and so does a name or port that only Terraform knows', () => {
  const stack = plainStack();
  const [name, port] = ['name', 'port'].map((id) => new TerraformVariable(stack, id, {}));
  new HelmRelease(stack, 'long', { ...place, chart, name: 'a'.repeat(53) });
  const routes = [{ ...route, to: { ...place, port: port.numberValue } }];
  new Routes(stack, 'routes', { name: `routes-${name.stringValue}`, namespace: name.stringValue, routes });
  const releases = stack.toTerraform().resource.helm_release;
  expect(Object.keys(releases)).toEqual(['long', 'routes']);
  expect(releases.routes.name).toBe('routes-${var.name}');
  expect(releases.routes.values[0]).toContain('number: ${jsonencode(var.port)}');
});

const on = (subdomain, port = 80) => ({ subdomain, port });

test.each([
  ['My_Billing', {}, 'the name of a service: found "My_Billing"'],
  ['billing', { stack: 'cluster' }, 'service billing: the cluster stack installs no charts'],
  ['billing', { dependsOn: ['k8s-runner'] }, 'cannot wait for k8s-runner, which comes after the platform stack'],
  ['billing', { chart: { ...chart, repository: 'charts.test' } }, 'chart.repository: found "charts.test"'],
  ['billing', { routes: [on('chat')] }, 'two routes have the host chat.example.test'],
  ['billing', { routes: [on('ziti')] }, 'two routes have the host ziti.example.test'],
  ['billing', { routes: [on('pay'), on('bills')] }, 'two routes have the name billing'],
  ['billing', { routes: [on('pay', 99999)] }, 'route billing: found 99999'],
])('a service %s with %j is refused', (name, row, message) => {
  expect(() => synthesizeWith({}, [agynService(name, '1.0.0', row)])).toThrow(refusal(message));
});
