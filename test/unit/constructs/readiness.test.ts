import { KubeError } from '../../../kube/client';
import { retryFailed, waitFor } from '../../../kube/wait';
import { applicationProgress, sourceOf } from '../../../model/application';
import { progressOf } from '../../../model/progress';

const source = (replicas) => ({
  repoURL: 'charts.test',
  chart: 'cart',
  targetRevision: '1.0.0',
  helm: { valuesObject: { replicas } },
});
const destination = { server: 'https://kubernetes.default.svc', namespace: 'shop' };

function application({ compared = 2, sync = 'Synced', operation = undefined, ...status } = {}) {
  return {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: { name: 'cart', namespace: 'argocd' },
    spec: { source: source(2), destination },
    operation,
    status: {
      sync: { status: sync, comparedTo: { source: source(compared), destination } },
      health: { status: 'Healthy' },
      ...status,
    },
  };
}

test('Synced and Healthy for this spec is ready', () => {
  expect(applicationProgress(application())).toEqual({ state: 'ready' });
});

test('fields that Argo CD drops when empty make no difference, but a value of zero does', () => {
  const app = application();
  app.spec.source.helm.skipCrds = false;
  expect(applicationProgress(app).state).toBe('ready');
  app.spec.source.helm.valuesObject.extra = 0;
  expect(applicationProgress(app).state).toBe('waiting');
});

describe('comparedTo, as Argo CD 3.3 writes it', () => {
  const state = (spec, comparedTo) => {
    const app = application();
    Object.assign(app.spec, spec);
    Object.assign(app.status.sync.comparedTo, comparedTo);
    return applicationProgress(app).state;
  };
  const withValues = (valuesObject) => ({ source: { ...source(2), helm: { valuesObject } } });

  test('has lost every null of the values, and no empty map', () => {
    const spec = withValues({ limits: { cpu: null }, env: [{ name: 'a', value: null }] });
    expect(state(spec, withValues({ limits: {}, env: [{ name: 'a' }] }))).toBe('ready');
    expect(state(spec, withValues({ env: [{ name: 'a' }] }))).toBe('waiting');
  });

  test('has an empty source beside several, whatever the spec has there', () => {
    const sources = [source(3), source(4)];
    expect(state({ sources }, { sources, source: { repoURL: '' } })).toBe('ready');
    expect(state({ sources }, { sources: [source(3)], source: { repoURL: '' } })).toBe('waiting');
  });

  test('includes the differences to ignore, less an empty group', () => {
    const rule = { kind: 'Service', jsonPointers: ['/spec/ports'] };
    const spec = { ignoreDifferences: [{ group: '', ...rule }] };
    expect([state(spec, {}), state(spec, { ignoreDifferences: [rule] })]).toEqual(['waiting', 'ready']);
  });
});

test('a null value travels as a parameter too, which an update cannot lose', () => {
  const values = { limits: { cpu: null }, labels: { 'a.test/b': null }, list: [{ a: null }] };
  const chart = { repository: 'oci://charts.test:5000/team/', name: 'cart', version: '1.0.0' };
  expect(sourceOf({ name: 'cart', namespace: 'shop', chart, values })).toMatchObject({
    repoURL: 'charts.test:5000',
    chart: 'team/cart',
    helm: {
      parameters: [
        { name: 'limits.cpu', value: 'null' },
        { name: 'labels.a\\.test/b', value: 'null' },
      ],
    },
  });
});

test.each([
  [{ compared: 1 }, 'Argo CD has not yet compared this spec with the cluster'],
  [{ sync: 'OutOfSync' }, 'OutOfSync'],
  [
    { sync: 'OutOfSync', resources: [{ kind: 'Secret', name: 'old', status: 'OutOfSync', requiresPruning: true }] },
    'OutOfSync: Secret old (not pruned)',
  ],
  [{ operation: { sync: {} } }, 'a sync is queued'],
  [{ operationState: { phase: 'Failed', message: 'hook failed' } }, 'sync Failed: hook failed'],
  [{ conditions: [{ type: 'ComparisonError', message: 'no such chart' }] }, 'ComparisonError: no such chart'],
  [
    {
      health: { status: 'Degraded' },
      resources: [{ kind: 'Deployment', name: 'cart', health: { status: 'Degraded', message: 'too slow' } }],
    },
    'Degraded: Deployment cart too slow',
  ],
])('otherwise the reason is given (%#)', (change, reason) => {
  expect(applicationProgress(application(change))).toEqual({ state: 'waiting', reason });
});

test('a condition from an earlier generation does not count', () => {
  const target = { apiVersion: 'cert-manager.io/v1', kind: 'Certificate', name: 'a' };
  const at = (observedGeneration) => ({
    ...target,
    metadata: { name: 'a', generation: 2 },
    status: { conditions: [{ type: 'Ready', status: 'True', observedGeneration }] },
  });
  expect([1, 2].map((generation) => progressOf(at(generation), target).state)).toEqual(['waiting', 'ready']);
});

describe('waiting', () => {
  const target = { apiVersion: 'argoproj.io/v1alpha1', kind: 'Application', namespace: 'argocd', name: 'cart' };

  test('outlasts a stale status and an API server that is away', async () => {
    const get = jest
      .fn()
      .mockResolvedValueOnce(application({ compared: 1 }))
      .mockRejectedValueOnce(new KubeError(0, 'cannot reach it'))
      .mockResolvedValue(application());
    await waitFor({ get }, [target], { timeoutSeconds: 30 });
    expect(get).toHaveBeenCalledTimes(3);
  });

  test.each([
    [
      { operationState: { phase: 'Failed' } },
      [{ operation: { sync: { prune: false } }, status: { operationState: null } }],
    ],
    [{ operationState: { phase: 'Failed' }, operation: { sync: {} } }, []],
    [{ operationState: { phase: 'Running' } }, []],
    [{}, []],
  ])('asks again only for a sync that Argo CD has given up (%#)', async (status, patches) => {
    const patch = jest.fn();
    await retryFailed({ get: async () => application(status), patch }, [target]);
    expect(patch.mock.calls.map(([, body]) => body)).toEqual(patches);
  });

  test('a timeout names the Application and the reason', async () => {
    const get = async () => application({ sync: 'OutOfSync' });
    await expect(waitFor({ get }, [target], { timeoutSeconds: 0 })).rejects.toThrow(
      'Application argocd/cart: OutOfSync',
    );
  });

  test("a failed Job ends the wait at once, with its pod's last words", async () => {
    const job = { apiVersion: 'batch/v1', kind: 'Job', namespace: 'ziti', name: 'overlay' };
    const get = async () => ({
      ...job,
      metadata: job,
      status: { conditions: [{ type: 'Failed', status: 'True', reason: 'BackoffLimitExceeded' }] },
    });
    const list = async () => [
      { status: { containerStatuses: [{ state: { terminated: { message: 'login refused' } } }] } },
    ];
    await expect(waitFor({ get, list }, [job], { timeoutSeconds: 600 })).rejects.toThrow(
      'Job ziti/overlay: Failed: BackoffLimitExceeded: login refused',
    );
  });
});
