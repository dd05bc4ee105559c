/** Several checkouts of an environment whose state is in the cluster, as with CI. Each test goes on from the one before. */
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { referenceTo } from '../../kube/client';
import { merge } from '../../model/json';
import { ensureTools } from '../../sandbox/tools';
import { allBut, checkout, succeeds } from '../support/deploy';
import { tool } from '../support/package';
import { run } from '../support/project';
import { START_TIMEOUT_MS, startBareCluster, startSandbox } from '../support/sandbox';

jest.setTimeout(900_000);

const INGRESS_CLASS = { apiVersion: 'networking.k8s.io/v1', kind: 'IngressClass', metadata: { name: 'istio' } };
const APPLY = ['apply', '--stack', 'system', '--auto-approve'];

describe.each(['terraform', 'tofu'])('%s', (program) => {
  let sandbox, other, uid, fresh;
  beforeAll(async () => {
    [sandbox, other] = await Promise.all([startSandbox(), startBareCluster()]);
    ({ uid } = (await sandbox.kube.get({ apiVersion: 'v1', kind: 'Namespace', name: 'kube-system' })).metadata);
    const { PATH } = await ensureTools([program]);
    const env = { ...sandbox.env, PATH: `${PATH}:${sandbox.env.PATH}`, TERRAFORM_BINARY_NAME: program };
    const settings = { disable: allBut(), state: { backend: 'kubernetes' }, timeoutSeconds: 120 };
    fresh = (more = {}) => checkout({ ...sandbox, env }, merge(settings, more));
  }, START_TIMEOUT_MS);
  afterAll(() => Promise.all([sandbox.stop(), other.stop()]), 60_000);

  test('the first apply gives the value for cluster.uid, and setting it changes nothing', async () => {
    const first = fresh();
    const { statuses } = await first.plan('--stack', 'system,deps', '--out', 'plans');
    expect(statuses).toEqual({ system: 'changed', deps: 'deferred' });
    expect((await succeeds(first.underlay(['apply', 'plans']))).stderr).toContain(`underlay.yaml:\n  uid: ${uid}\n`);
    const { stdout, stderr } = await succeeds(fresh({ cluster: { uid } }).underlay(APPLY));
    expect(stdout).toContain('No changes.');
    expect(stderr).not.toContain('warning');
  });

  test('a stack with generated Secrets is unchanged once applied, whatever workspace the shell names', async () => {
    const dev = fresh({ cluster: { uid } });
    await succeeds(dev.underlay(['apply', '--stack', 'deps', '--auto-approve']));
    await succeeds(
      dev.underlay(['plan', '--stack', 'deps', '--detailed-exitcode'], { env: { TF_WORKSPACE: 'other' } }),
    );
  });

  test('a fresh checkout with cluster.uid refuses another cluster under cdktf deploy', async () => {
    const dev = fresh({ cluster: { uid, kubeconfig: other.kubeconfig } });
    await succeeds(dev.underlay(['init']));
    const env = { ...dev.env, CDKTF_OUTPUT: join(dev.cwd, 'cdktf.out') };
    const { status, stdout, stderr } = await run(tool('cdktf'), ['deploy', 'system', '--auto-approve'], {
      ...dev,
      env,
    });
    expect([status, stdout + stderr]).toEqual([1, expect.stringContaining('cluster.uid')]);
    expect(await other.kube.get({ apiVersion: 'v1', kind: 'Namespace', name: 'argocd' })).toBeUndefined();
  });

  test('drift is not restored once another run has changed the state', async () => {
    await sandbox.kube.delete(referenceTo(INGRESS_CLASS));
    const waiting = fresh().start('apply', '--stack', 'system');
    await waiting.said(/Type "yes"/);
    await succeeds(fresh({ releases: { istiod: { values: { podLabels: { run: 'other' } } } } }).underlay(APPLY));
    waiting.child.stdin.end('yes\n');
    expect(await waiting.ended).toEqual({
      status: 1,
      stderr: expect.stringContaining('system: another run changed the state after this plan was made'),
    });
  });

  test('an unsaved state never goes over a newer one, or into another cluster, and --forget drops it', async () => {
    const dev = fresh();
    await dev.plan('--stack', 'system');
    const cwd = join(dev.cwd, '.underlay/dev/cdktf.out/stacks/system');
    const state = JSON.parse((await succeeds(run(program, ['state', 'pull'], { cwd, env: dev.env }))).stdout);
    const [unsaved, copy] = [join(cwd, 'errored.tfstate'), join(dev.cwd, '.underlay/dev/cluster.json')];
    writeFileSync(unsaved, JSON.stringify({ ...state, serial: state.serial - 1 }));
    expect((await dev.underlay(APPLY)).stderr).toContain(`another run has changed the state since ${unsaved} was left`);
    // Failed writes can take the serial past that of a later run, which has created more.
    const fewer = state.resources.filter(({ type, name }) => type !== 'terraform_data' && name !== 'istiod');
    writeFileSync(unsaved, JSON.stringify({ ...state, serial: state.serial + 5, resources: fewer }));
    expect((await dev.underlay(APPLY)).stderr).toContain(`has helm_release.istiod, which ${unsaved} lacks`);

    dev.set({ cluster: { kubeconfig: other.kubeconfig } });
    expect((await dev.underlay(APPLY)).stderr).toContain('leads to another cluster');
    expect([unsaved, copy].map(existsSync)).toEqual([true, true]);
    expect((await succeeds(dev.underlay(['destroy', '--forget', '--auto-approve']))).stdout).toBe(
      'Forgot the cluster.\n',
    );
    expect([unsaved, copy].map(existsSync)).toEqual([false, false]);
    expect((await dev.plan('--stack', 'system')).statuses).toEqual({ system: 'changed' });
  });
});
