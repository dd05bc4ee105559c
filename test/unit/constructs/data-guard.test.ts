/** What the guard makes of a local state. test/tools/constructs runs it under Terraform. */
import { join } from 'node:path';
import { App, LocalBackend, S3Backend, TerraformStack, TerraformVariable } from 'cdktf';
import { ClusterProviders, Database, Handover, Manifests, Namespace } from '../../..';
import { folder } from '../../support/project';
import { synthesized } from '../../support/stacks';

const chart = { repository: 'https://charts.test', name: 'postgres', version: '1.0.0' };
const resource = (type, name, attributes) => ({ mode: 'managed', type, name, instances: [{ attributes }] });

const APPLICATION = `objects:
  - apiVersion: argoproj.io/v1alpha1
    kind: Application
    metadata:
      name: cart-db
      namespace: argocd
      finalizers:
        - resources-finalizer.argocd.argoproj.io
    spec:
      source: { repoURL: "https://charts.test", chart: postgres, helm: { releaseName: cart-db } }
      destination: { namespace: shop }
      syncPolicy: { automated: { prune: false } }
`;
const CLAIM = 'objects:\n  - { apiVersion: v1, kind: PersistentVolumeClaim, metadata: { name: files } }\n';
const STATE = JSON.stringify({
  resources: [
    resource('kubernetes_namespace_v1', 'shop', { metadata: [{ name: 'shop' }] }),
    resource('helm_release', 'db', { name: 'app-cart-db', namespace: 'argocd', values: [APPLICATION] }),
    resource('kubernetes_secret_v1', 'db_secret_ABB0A758', {
      metadata: [{ name: 'cart-db', namespace: 'shop' }],
      data_wo_revision: 1,
    }),
    resource('helm_release', 'files', { name: 'files', namespace: 'shop', values: [CLAIM] }),
  ],
});

const claim = { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'files' } };
const DEPLOYED = {
  shop: (stack) => new Namespace(stack, 'shop', { name: 'shop' }),
  db: (stack) => new Database(stack, 'db', { service: 'cart', namespace: 'shop', chart }),
  files: (stack) => new Manifests(stack, 'files', { name: 'files', namespace: 'shop', objects: [claim] }),
};

function configWith(changes, { state = STATE, context = {}, backend } = {}) {
  const stack = new TerraformStack(new App({ outdir: folder(), stackTraces: false, context }), 'own');
  if (backend) backend(stack);
  else new LocalBackend(stack, { path: join(folder({ state }), 'state') });
  new ClusterProviders(stack, 'providers', { context: 'test' });
  for (const build of Object.values({ ...DEPLOYED, ...changes })) build?.(stack);
  return synthesized(stack);
}

const lossesWith = (...args) =>
  configWith(...args).locals?.underlay_data_losses.match(/[A-Z][\w /-]+(?= would)/g) ?? [];
const DATABASE = ['Application argocd/cart-db', 'Secret shop/cart-db'];

test('a stack that loses nothing gains nothing', () => {
  expect(Object.keys(configWith({})).sort()).toEqual(['//', 'ephemeral', 'provider', 'resource', 'terraform']);
});

test.each([
  ['a dropped database', { db: undefined }, DATABASE],
  [
    'a database under another id',
    { db: (s) => new Database(s, 'x', { service: 'cart', namespace: 'shop', chart }) },
    DATABASE,
  ],
  [
    'a renamed database',
    { db: (s) => new Database(s, 'db', { service: 'basket', namespace: 'shop', chart }) },
    DATABASE,
  ],
  ['a moved database', { db: (s) => new Database(s, 'db', { service: 'cart', namespace: 'store', chart }) }, DATABASE],
  ['a renamed namespace', { shop: (s) => new Namespace(s, 'shop', { name: 'store' }) }, ['Namespace shop']],
  ['a namespace under another id', { shop: (s) => new Namespace(s, 'x', { name: 'shop' }) }, ['Namespace shop']],
  [
    'a claim that leaves its release',
    { files: (s) => new Manifests(s, 'files', { name: 'files', namespace: 'shop', objects: [] }) },
    ['PersistentVolumeClaim files'],
  ],
  [
    'a claim whose release is renamed',
    { files: (s) => new Manifests(s, 'files', { name: 'media', namespace: 'shop', objects: [claim] }) },
    ['PersistentVolumeClaim files'],
  ],
  [
    'everything',
    { shop: undefined, db: undefined, files: undefined },
    ['Namespace shop', ...DATABASE, 'PersistentVolumeClaim files'],
  ],
])('%s is a loss', (_, changes, losses) => {
  expect(lossesWith(changes)).toEqual(losses);
});

test.each([
  [
    'a move',
    { shop: (s) => new Namespace(s, 'x', { name: 'shop' }).resource.moveFromId('kubernetes_namespace_v1.shop') },
  ],
  [
    'a name that only Terraform knows',
    { shop: (s) => new Namespace(s, 'shop', { name: new TerraformVariable(s, 'name', {}).stringValue }) },
  ],
  [
    'a handover',
    {
      files: (s) =>
        new Handover(s, 'out', { name: 'own', argoNamespace: 'argocd', owner: 'argocd', release: DEPLOYED.files(s) }),
    },
  ],
])('%s is none', (_, changes) => {
  expect(lossesWith(changes)).toEqual([]);
});

test.each(['', '{"resources": [', '{}'])('the state %j is left to Terraform', (state) => {
  expect(lossesWith({ db: undefined }, { state })).toEqual([]);
});

const INSPECTION = { 'cdktf-underlay:inspection': true };

test('a synthesis that is never planned reads no local state', () => {
  expect(lossesWith({ db: undefined }, { context: INSPECTION })).toEqual([]);
});

describe('with remote state', () => {
  const s3 = (key) => (stack) => new S3Backend(stack, { bucket: 'state', key });
  const recordOf = (options) => configWith({}, options).resource.kubernetes_config_map_v1?.['underlay-data-record'];

  test('the record lists what holds data, under a name that follows the state', () => {
    const [one, other] = ['one', 'other'].map((key) => recordOf({ backend: s3(key) }));
    expect(
      JSON.parse(one.data.entries)
        .map(({ name }) => name)
        .sort(),
    ).toEqual(['cart-db', 'cart-db', 'files', 'shop']);
    expect(one.metadata.namespace).toBe('default');
    expect(one.metadata.name).not.toBe(other.metadata.name);
  });

  test('a synthesis that is never planned still shows the record', () => {
    expect(recordOf({ backend: s3('one'), context: INSPECTION }).data.stack).toBe('own');
  });

  test('the record can be put elsewhere, or turned off', () => {
    const recordIn = (value) =>
      recordOf({ backend: s3('one'), context: { 'cdktf-underlay:dataRecordNamespace': value } });
    expect(recordIn('team').metadata.namespace).toBe('team');
    expect(recordIn(false)).toBeUndefined();
  });
});
