/** A first boot with `gitops` set, under plain `cdktf deploy`, with Argo CD's own installation passing too. */
import { APPLICATION, releaseOf } from '../../model/application';
import { allBut, startEnvironment } from '../support/handover-cli';
import { ROOT, run } from '../support/project';
import { START_TIMEOUT_MS } from '../support/sandbox';

jest.setTimeout(1_800_000);

const APPLY = ['apply', '--auto-approve'];
const SERVER = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'argocd', name: 'argo-cd-argocd-server' };

let site, before, server, first;
beforeAll(async () => {
  site = await startEnvironment({ cluster: { kind: 'k3s', context: 'own' }, disable: allBut('minio') });
}, START_TIMEOUT_MS);

const cdktf = async (stack) => {
  const args = ['--no-install', 'cdktf', 'deploy', stack, '--auto-approve', '--skip-provider-lock', '--no-color'];
  const { status, stdout, stderr } = await run('npx', args, { cwd: ROOT, env: { ...site.env, CI: 'true' } });
  return { status, output: (stdout + stderr).replace(/\s+((system|deps)\s+|│\s+)*/g, ' ') };
};
const serverUid = async () => (await site.kube.get(SERVER)).metadata.uid;

test('a new cluster boots only with UNDERLAY_BOOTSTRAP', async () => {
  site.set({ gitops: (first = { ...(await site.commit()), argoCd: true }) });
  const refusal = await site.cli([...APPLY, '--stack', 'system']);
  expect(refusal).toMatchObject({ status: 1, stderr: expect.stringContaining('UNDERLAY_BOOTSTRAP=1') });
  await site.must([...APPLY, '--stack', 'system,deps,ziti,platform,apps'], { UNDERLAY_BOOTSTRAP: '1' });
  [before, server] = [await site.uids(), await serverUid()];
});

test('Argo CD takes the routes of both stacks and itself, and Terraform lets go of all three', async () => {
  const result = JSON.parse(await site.must(['handover', '--checkout', site.repo.path, '--format', 'json']));
  expect(result.applications).toEqual(['routes', 'argo-cd']);
  expect(result.kept).toContainEqual(expect.objectContaining({ name: SERVER.name, uid: server }));
  expect(await cdktf('system')).toMatchObject({ status: 0 });
  await site.must([...APPLY, '--stack', 'deps,platform,apps']);
  for (const stack of ['system', 'deps', 'platform', 'apps'])
    expect(await site.plan(stack)).toMatchObject({ status: 0 });
  expect([await site.uids(), await serverUid()]).toEqual([before, server]);
});

test('a null that is added to the values later reaches Argo CD, and the Application turns ready', async () => {
  site.set({ releases: { 'trust-manager': { values: { app: { logLevel: null } } } } });
  await site.must([...APPLY, '--stack', 'deps']);
  const application = await site.kube.get({ ...APPLICATION, namespace: 'argocd', name: 'trust-manager' });
  // Helm's patch could not carry it there.
  expect(releaseOf(application).values.app).toEqual({ trust: { namespace: 'ziti' } });
  expect(application.spec.source.helm.parameters).toEqual([{ name: 'app.logLevel', value: 'null' }]);
  site.set({ releases: undefined });
  await site.must([...APPLY, '--stack', 'deps']);
});

test('plain cdktf deploy does not recreate the routes', async () => {
  site.set({ gitops: undefined });
  expect(await cdktf('deps')).toMatchObject({ status: 1, output: expect.stringContaining('Argo CD owns the Helm') });
});

test('a later revision adds a route and takes Argo CD back; a rollback undoes both', async () => {
  site.set({ expose: ['ziti-management'] });
  site.set({ gitops: await site.commit() });
  expect(await site.must(['handover'])).toMatch('Created:\n  VirtualService istio-gateway/ziti-controller-mgmt\n');
  expect(await site.kube.get({ ...APPLICATION, namespace: 'argocd', name: 'argo-cd' })).toBeUndefined();
  expect((await site.plan('system')).output).toMatch('1 to import, 0 to add, 1 to change, 0 to destroy');
  await site.must([...APPLY, '--stack', 'system']);
  expect(await serverUid()).toBe(server);

  await site.must(['handover', '--rollback']);
  site.set({ expose: [], gitops: first });
  expect(await site.status()).toMatchObject({ owner: 'argocd', revision: first.revision, previous: [] });
  await site.must([...APPLY, '--stack', 'system']);
  expect([await site.uids(), await serverUid()]).toEqual([before, server]);
});

test('destroy ends, and takes the record with it', async () => {
  await site.must(['destroy', '--auto-approve']);
  expect(await site.uids()).toEqual({});
  expect(await site.status()).toMatchObject({ owner: 'terraform' });
});
