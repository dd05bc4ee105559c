import { HelmProvider } from '@cdktf/provider-helm/lib/provider';
import { App, TerraformStack } from 'cdktf';
import fc from 'fast-check';
import { Handover } from '../../../constructs/argocd/handover';
import { HelmRelease } from '../../../constructs/kubernetes/helm-release';
import { Manifests } from '../../../constructs/kubernetes/manifests';
import { Namespace } from '../../../constructs/kubernetes/namespace';
import { ClusterProviders } from '../../../constructs/kubernetes/providers';
import { SharedOperator } from '../../../constructs/kubernetes/shared-operator';
import { InputError } from '../../../model/errors';
import { titleOf } from '../../../model/objects';
import { folder } from '../../support/project';

const outdir = folder();
const rules = [{ apiGroups: ['apps'], resources: ['deployments'], verbs: ['list'] }];
const environments = ['testnet', 'devnet', 'mainnet', 'local'].map((namespace) => ({ namespace }));
const operator = (props, scope = new TerraformStack(new App({ outdir }), 'common')) =>
  new SharedOperator(scope, 'ledger', { name: 'ledger', namespace: 'operators', rules, environments, ...props });

test('one role and one binding hold the sorted union, in whatever order and however often it is declared', () => {
  const orders = fc.shuffledSubarray([...environments, environments[0]], { minLength: 5 });
  fc.assert(
    fc.property(orders, (declared) => {
      const { objects } = operator({ environments: declared }).manifests;
      expect(objects.map(titleOf)).toEqual([
        'ClusterRole ledger',
        'ClusterRoleBinding ledger',
        'Role operators/ledger-election',
        'RoleBinding operators/ledger-election',
      ]);
      const subjects = ['devnet', 'local', 'mainnet', 'testnet'].map((namespace) => ({
        kind: 'ServiceAccount',
        namespace,
        name: 'ledger',
      }));
      expect([objects[1].subjects, objects[3].subjects]).toEqual([subjects, subjects]);
    }),
    { seed: 7, numRuns: 15 },
  );
});

test('separate leaders get a binding, a lease and a watch scope each', () => {
  const separate = operator({
    leader: 'separate',
    clusterRules: [{ apiGroups: [''], resources: ['nodes'], verbs: ['list'] }],
    environments: [{ namespace: 'prod', serviceAccount: 'boss', watch: ['shop', 'prod'] }, { namespace: 'dev' }],
  });
  expect(separate.manifests.objects.map(titleOf)).toEqual([
    'ClusterRole ledger',
    'ClusterRole ledger-cluster',
    'RoleBinding dev/ledger-dev',
    'ClusterRoleBinding ledger-dev',
    'Role dev/ledger-election',
    'RoleBinding dev/ledger-election',
    'RoleBinding prod/ledger-prod',
    'RoleBinding shop/ledger-prod',
    'ClusterRoleBinding ledger-prod',
    'Role prod/ledger-election',
    'RoleBinding prod/ledger-election',
  ]);
  expect(separate.settingsFor('prod')).toEqual({
    serviceAccount: { namespace: 'prod', name: 'boss' },
    lease: { namespace: 'prod', name: 'ledger' },
    watch: ['prod', 'shop'],
  });
  expect(() => separate.settingsFor('qa')).toThrow('qa is not among its environments (dev/ledger, prod/boss)');
});

test.each([
  [{ environments: [] }, 'no environment is given'],
  [{ rules: [] }, '"rules" is empty'],
  [{ environments: [{ namespace: 'a', watch: ['a'] }] }, 'a shared leader watches all'],
  [{ leader: 'separate', environments: [{ namespace: 'a', watch: [] }] }, 'a watches nothing'],
  [{ leader: 'separate', environments: [{ namespace: 'a' }, { namespace: 'a' }] }, 'a is listed twice'],
  [
    { leader: 'separate', environments: [{ namespace: 'b', watch: ['a'] }, { namespace: 'a' }] },
    'a and b would both lead in a',
  ],
])('refuses %j', (props, message) => {
  expect(() => operator(props)).toThrow(message);
});

describe('one cluster-scoped name in two stacks', () => {
  const shared = { context: 'shared', kubeconfig: '/k/config' };
  const manifests = (objects, provider) => (stack) =>
    new Manifests(stack, 'own', { name: stack.node.id, namespace: 'x', objects, provider });
  const named = (apiVersion, kind, more) => ({ apiVersion, kind, metadata: { name: 'ledger' }, ...more });
  const namespace = (stack) => new Namespace(stack, 'own', { name: 'ledger' });

  /** The providers come last, as they may. */
  function synth(first, second, access = shared) {
    const app = new App({ outdir });
    const [staging, production] = ['staging', 'production'].map((id) => new TerraformStack(app, id));
    first(staging);
    second(production);
    new ClusterProviders(staging, 'cluster', shared);
    if (typeof access === 'function') access(production);
    else new ClusterProviders(production, 'cluster', access);
    return () => app.synth();
  }

  test('fails, naming both', () => {
    const own = (stack) => operator({ environments: [{ namespace: stack.node.id }] }, stack);
    expect(synth(own, own)).toThrow(InputError);
    expect(synth(own, own)).toThrow(
      /ClusterRoleBinding ledger is claimed by both stack staging \(staging\/ledger.*\) and stack production \(production\/ledger/,
    );
  });

  test("fails for a Namespace, whichever construct makes it and whoever's provider names the cluster", () => {
    const usersOwn = (stack) =>
      new HelmProvider(stack, 'helm', { kubernetes: { configContext: 'shared', configPath: '/k/config' } });
    expect(synth(namespace, manifests([named('v1', 'Namespace')]), usersOwn)).toThrow('Namespace ledger is claimed');
  });

  test('fails for a Helm release, which the second would take over', () => {
    const chart = { repository: 'https://charts.test', name: 'cart', version: '1.0.0' };
    const release = (namespace) => (stack) => new HelmRelease(stack, 'own', { name: 'cart', namespace, chart });
    expect(synth(release('a'), release('a'))).toThrow('the Helm release a/cart is claimed by both stack staging');
    expect(synth(release('a'), release('b'))).not.toThrow();
  });

  test('fails even if the first of them is handed to Argo CD', () => {
    const handedOver = (stack) => {
      const release = manifests([named('v1', 'Namespace')])(stack);
      new Handover(stack, 'handover', { name: 'ledger', owner: 'argocd', release });
    };
    expect(synth(handedOver, namespace)).toThrow('Namespace ledger is claimed');
  });

  test('fails for a kind that the App defines as cluster-scoped, in any version', () => {
    const spec = { group: 'a.test', scope: 'Cluster', names: { kind: 'Fleet' } };
    const crd = named('apiextensions.k8s.io/v1', 'CustomResourceDefinition', { spec });
    expect(synth(manifests([named('a.test/v1', 'Fleet')]), manifests([crd, named('a.test/v2', 'Fleet')]))).toThrow(
      'Fleet ledger',
    );
  });

  test("follows a construct's own provider", () => {
    const aliased = (stack) =>
      manifests(
        [named('v1', 'Namespace')],
        new ClusterProviders(stack, 'hub', { ...shared, alias: 'hub' }).helm,
      )(stack);
    expect(synth(namespace, aliased, { context: 'other' })).toThrow('Namespace ledger');
  });

  test('passes on different clusters, and for namespaced kinds', () => {
    expect(synth(namespace, namespace, { ...shared, context: 'other' })).not.toThrow();
    expect(synth(namespace, namespace, { ...shared, kubeconfig: '/k/other' })).not.toThrow();
    const account = manifests([named('v1', 'ServiceAccount')]);
    expect(synth(account, account)).not.toThrow();
  });
});
