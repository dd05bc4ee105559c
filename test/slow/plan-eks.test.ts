import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { merge } from '../../model/json';
import { succeeds } from '../support/deploy';
import { startMoto } from '../support/moto';
import { folder, ROOT, underlay } from '../support/project';

jest.setTimeout(900_000);

test('before EKS exists, the cluster stack is planned against moto and every other is deferred', async () => {
  const { env } = await startMoto(['terraform', 'aws-provider']);
  const example = parse(readFileSync(join(ROOT, 'examples/eks.yaml'), 'utf8'));
  const cwd = folder({ 'underlay.yaml': stringify(merge(example, { cluster: { kubeconfig: 'kubeconfig' } })) });
  const { stacks } = JSON.parse((await succeeds(underlay(['plan', '--format', 'json'], { cwd, env }))).stdout);
  expect(stacks[0]).toMatchObject({
    name: 'cluster',
    status: 'changed',
    changes: expect.arrayContaining([
      expect.objectContaining({ subject: expect.stringMatching(/^aws_eks_cluster\./) }),
    ]),
  });
  expect(stacks.slice(1).map(({ reason }) => reason)).toEqual(
    Array(5).fill(
      expect.stringMatching(/^Context "cloud" leads to no cluster yet \(.*no context "cloud".*\)\. Deploy the cluster/),
    ),
  );

  // Once something is deployed, a cluster that is out of reach is a failure. The cluster stack may be what mends it.
  const instances = [{ attributes: { input: { value: { version: 1, environment: example.name, uid: 'some' } } } }];
  const resources = [{ mode: 'managed', type: 'terraform_data', name: 'cluster-identity', instances }];
  const home = join(cwd, '.underlay', example.name, 'state');
  mkdirSync(home, { recursive: true });
  writeFileSync(join(home, 'system.tfstate'), JSON.stringify({ version: 4, serial: 1, resources }));
  expect(await underlay(['plan'], { cwd, env })).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no context "cloud"'),
  });
  expect((await succeeds(underlay(['plan', '--stack', 'cluster'], { cwd, env }))).stdout).toContain('cluster: changed');
});
