import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse, stringify } from 'yaml';
import { merge } from '../../model/json';
import { startMoto } from '../support/moto';
import { folder, ROOT, run, underlay } from '../support/project';

jest.setTimeout(900_000);

/** The example's cluster stack with `changes`, ready to run against a moto of its own. */
function prepare(moto, changes) {
  const example = parse(readFileSync(join(ROOT, 'examples/eks.yaml'), 'utf8'));
  const settings = merge(merge(example, { cluster: { kubeconfig: 'kubeconfig' } }), changes);
  const home = folder({ 'underlay.yaml': stringify(settings) });
  const attempt = (...args) => underlay([...args, '--stack', 'cluster'], { cwd: home, env: moto.env });
  const succeeds = async (...args) => {
    const { status, stdout, stderr } = await attempt(...args);
    if (status !== 0)
      throw new Error(`underlay ${args[0]} exited with ${status}\n${stdout.slice(-3000)}\n${stderr.slice(-3000)}`);
    return stdout;
  };
  const plan = async () => JSON.parse(await succeeds('plan', '--format', 'json')).stacks;
  return { home, attempt, succeeds, plan };
}

const ownVpcs = async ({ aws }) => (await aws('ec2', 'describe-vpcs')).Vpcs.filter(({ IsDefault }) => !IsDefault);

test('the cluster stack applies, plans no change, and is destroyed', async () => {
  const moto = await startMoto(['terraform', 'aws-provider']);
  const { home, attempt, succeeds, plan } = prepare(moto, {
    eks: {
      kmsKeyArn: 'arn:aws:kms:eu-west-1:123456789012:key/k1',
      admins: ['arn:aws:iam::123456789012:role/sso/eu/admins'],
    },
  });
  // The creator is one of the administrators, and can have only one access entry.
  moto.signIn({ role: 'sso/eu/admins' });
  await succeeds('apply', '--auto-approve');

  const order = ['POST cluster', 'POST vpc-cni', 'POST node-groups', 'POST coredns', 'POST aws-ebs-csi-driver'];
  expect(moto.calls.filter((call) => order.includes(call))).toEqual(order);
  const { corefile } = JSON.parse(moto.stored.addons.get('coredns').configurationValues);
  expect(corefile).toContain(
    'rewrite name exact ziti.cloud.example.com ziti-controller-client.ziti.svc.cluster.local\n',
  );
  const { Subnets } = await moto.aws(
    'ec2',
    'describe-subnets',
    '--filters',
    'Name=tag:karpenter.sh/discovery,Values=cloud',
  );
  expect(Subnets.map(({ CidrBlock }) => CidrBlock).sort()).toEqual(['10.0.0.0/18', '10.0.128.0/18', '10.0.64.0/18']);
  expect(new Set(Subnets.map(({ AvailabilityZone }) => AvailabilityZone)).size).toBe(3);
  const policy = await moto.aws(
    'iam',
    'get-role-policy',
    '--role-name',
    'cloud-eu-west-1-karpenter',
    '--policy-name',
    'underlay',
  );
  expect(policy.PolicyDocument.Statement.find(({ Action }) => Action.includes('iam:PassRole')).Resource).toEqual([
    'arn:aws:iam::123456789012:role/cloud-eu-west-1-karpenter-node',
  ]);

  // The AWS CLI signs a token without calling anyone.
  const { users, contexts } = parse(readFileSync(join(home, 'kubeconfig'), 'utf8'));
  expect(contexts).toMatchObject([
    { name: 'cloud', context: { cluster: 'arn:aws:eks:eu-west-1:123456789012:cluster/cloud' } },
  ]);
  const { command, args } = users[0].user.exec;
  expect(JSON.parse((await run(command, args, { env: moto.env })).stdout).status.token).toMatch(/^k8s-aws-v1\./);

  // There all would seem to be gone: an apply would build a second cluster, and a destroy would empty the state.
  moto.signIn({ account: '999999999999' });
  for (const command of ['apply', 'destroy']) {
    const { status, stderr } = await attempt(command, '--auto-approve');
    expect([status, stderr.replace(/\s+/g, ' ')]).toEqual([1, expect.stringContaining('of another AWS account')]);
  }

  moto.signIn({ account: '123456789012', role: 'someone-else' });
  expect(await plan()).toMatchObject([{ name: 'cluster', status: 'unchanged' }]);
  await succeeds('destroy', '--auto-approve');
  expect(await ownVpcs(moto)).toEqual([]);
  expect((await moto.aws('eks', 'list-clusters')).clusters).toEqual([]);
  expect((await moto.aws('iam', 'list-roles')).Roles).toEqual([]);
  expect(moto.escapes).toEqual([]);
});

test("a cluster and a VPC of the user's are checked, added to, and left standing", async () => {
  const moto = await startMoto(['terraform', 'aws-provider']);
  const id = (await moto.aws('ec2', 'create-vpc', '--cidr-block', '10.8.0.0/16')).Vpc.VpcId;
  const subnet = async (range, zone) => {
    const where = ['--vpc-id', id, '--cidr-block', range, '--availability-zone', `eu-west-1${zone}`];
    return (await moto.aws('ec2', 'create-subnet', ...where)).Subnet.SubnetId;
  };
  const privateSubnets = [await subnet('10.8.0.0/24', 'a'), await subnet('10.8.200.0/24', 'b')];
  const oneZone = [privateSubnets[0], await subnet('10.8.1.0/24', 'a'), privateSubnets[1]];
  const cluster = {
    name: 'cloud',
    roleArn: 'arn:aws:iam::123456789012:role/theirs',
    resourcesVpcConfig: { subnetIds: privateSubnets },
    kubernetesNetworkConfig: { serviceIpv4Cidr: '172.20.0.0/16' },
    accessConfig: { authenticationMode: 'API' },
  };
  await moto.aws('eks', 'create-cluster', '--cli-input-json', JSON.stringify(cluster));
  const eks = { existingCluster: true, vpc: { id, privateSubnets }, hostedZoneId: 'Z1' };

  const mistaken = prepare(moto, {
    eks: { ...eks, vpc: { id, privateSubnets: oneZone } },
    cluster: { podCidr: '10.8.0.0/17', serviceCidr: '10.100.0.0/16' },
  });
  const complaints = (await mistaken.attempt('plan')).stderr.replace(/\s+/g, ' ');
  expect(complaints).toContain(`${privateSubnets[1]} is 10.8.200.0/24, outside 10.8.0.0/17. Set cluster.podCidr`);
  expect(complaints).not.toContain(`${privateSubnets[0]} is`);
  expect(complaints).toContain(`${oneZone[1]} is in the zone of ${oneZone[0]}.`);
  expect(complaints).toContain('Cluster cloud has Services on 172.20.0.0/16. Set cluster.serviceCidr');

  const { succeeds, plan } = prepare(moto, { eks, cluster: { podCidr: '10.8.0.0/16' } });
  await succeeds('apply', '--auto-approve');
  expect(await plan()).toMatchObject([{ name: 'cluster', status: 'unchanged' }]);
  await succeeds('destroy', '--auto-approve');
  expect(await ownVpcs(moto)).toMatchObject([{ VpcId: id }]);
  expect((await moto.aws('eks', 'list-clusters')).clusters).toEqual(['cloud']);
  expect(moto.escapes).toEqual([]);
});
