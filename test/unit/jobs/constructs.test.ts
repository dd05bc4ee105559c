import { readdirSync, statSync } from 'node:fs';
import { App, TerraformStack, TerraformVariable } from 'cdktf';
import { ClusterJob } from '../../../constructs/kubernetes/job';
import { ClusterProviders } from '../../../constructs/kubernetes/providers';
import { ZitiCredentials, ZitiOverlay } from '../../../constructs/ziti/overlay';
import { defineEnvironment } from '../../../profiles/agyn/environment';
import { formatReport, parseReport } from '../../../model/job-report';
import { packagePath } from '../../../model/package';
import { zitiEndpoints } from '../../../constructs/ziti/endpoints';
import { AppsStack } from '../../../stacks/apps';
import { PlatformStack } from '../../../stacks/platform';
import { ZitiStack } from '../../../stacks/ziti';
import { folder } from '../../support/project';

function newStack() {
  const stack = new TerraformStack(new App({ outdir: folder() }), 'mine');
  new ClusterProviders(stack, 'providers', { context: 'test' });
  return stack;
}

const objectOf = (job, kind) => job.manifests.objects.find((object) => object.kind === kind);
const podOf = (job) => objectOf(job, 'Job').spec.template.spec;
const inputOf = (job) => JSON.parse(objectOf(job, 'ConfigMap').data['input.json']).input;

describe('ClusterJob', () => {
  const BASE = { name: 'seed', namespace: 'shop', program: 'console.log(1)', input: { a: 1, b: 2 } };
  const job = (props = {}, stack = newStack()) => new ClusterJob(stack, 'job', { ...BASE, ...props });

  test('the name follows the content and nothing else', () => {
    const { jobName } = job();
    expect(jobName).toMatch(/^seed-[0-9a-f]{8}$/);
    expect(job({ input: { b: 2, a: 1 } }).jobName).toBe(jobName);
    const changes = [
      { input: { a: 2 } },
      { program: '' },
      { image: 'node:24' },
      { env: { A: { secret: 's', key: 'k' } } },
    ];
    expect(new Set([jobName, ...changes.map((change) => job(change).jobName)]).size).toBe(5);
  });

  test('runs as non-root on a pinned image, with no API token unless it has Secrets', () => {
    expect(podOf(job())).toMatchObject({
      automountServiceAccountToken: false,
      securityContext: { runAsNonRoot: true, runAsUser: 1000 },
      containers: [
        { image: expect.stringMatching(/^node:\d+\.\d+\.\d+-/), securityContext: { readOnlyRootFilesystem: true } },
      ],
    });
    expect(objectOf(job(), 'Role')).toBeUndefined();
  });

  test('refuses a Terraform value, a long name and an input too big for a ConfigMap', () => {
    const stack = newStack();
    const input = { list: new TerraformVariable(stack, 'v', {}).listValue };
    expect(() => job({ input }, stack)).toThrow(/^mine\/job: a Job is named after its input/);
    expect(() => job({ name: 'x'.repeat(45) })).toThrow(/^mine\/job: .* at most 44/);
    expect(() => job({ input: 'é'.repeat(600_000) })).toThrow(/do not fit in a ConfigMap/);
  });

  test('every bundle is under 24 kB, but for the coordinator of backups and those with a library', () => {
    const bundles = readdirSync(packagePath('dist/bundles')).filter((file) => file.endsWith('.js'));
    expect(bundles).toContain('ziti.js');
    const larger = { 'backup.js': 32_000, 'postgres-password.js': 130_000, 'ziti-enroll.js': 150_000 };
    const budget = (file) => larger[file] ?? 24_000;
    expect(bundles.filter((file) => statSync(packagePath('dist/bundles', file)).size > budget(file))).toEqual([]);
  });
});

describe('ZitiOverlay', () => {
  const controller = {
    management: zitiEndpoints({ domain: 'example.test', port: 8443 }).management,
    adminSecret: 'admin',
    caConfigMap: 'ca',
  };
  const props = (overlay, credentials?) => ({
    name: 'overlay',
    controller,
    overlay: { name: 'shop', ...overlay },
    credentials,
  });
  const [web, alice] = [{ name: 'web' }, { name: 'alice' }];
  const configs = ['a', 'b'].map((name) => ({ name, type: 'host.v1', data: {} }));
  const dial = (identities, services) => ({
    identities: [alice],
    services: [web],
    servicePolicies: [{ name: 'p', type: 'Dial', identities, services }],
  });

  test.each([
    [dial([alice], [{ name: 'web' }]), 'service policy "p" refers to "web", an object that is not in "services"'],
    [dial([web], [web]), 'service policy "p" refers to "web", an object that is not in "identities"'],
    [dial(['@alice'], [web]), 'service policy "p": found the role "@alice"'],
    [dial(['#all', alice], [web]), 'service policy "p": "#all" must stand alone'],
    [dial([], [web]), 'service policy "p" has an empty list of roles'],
    [
      { services: [{ name: 's', configs: [{ name: 'c' }] }] },
      'service "s" refers to "c", an object that is not in "configs"',
    ],
    [{ identities: [{ name: 'i', authPolicy: { name: 'a' } }] }, 'identity "i" refers to "a"'],
    [
      { edgeRouterPolicies: [{ name: 'p', identities: ['#all'], edgeRouters: [web] }] },
      'edge router policy "p" refers to "web"',
    ],
    [{ services: [web, { name: 'web' }] }, 'two services are named "web"'],
    [{ configs, services: [{ name: 's', configs }] }, 'service "s" has two configs of the type host.v1'],
    [{ authPolicies: [{ name: 'a', minPasswordLength: 4 }] }, 'auth policy "a": give a minPasswordLength of 5 or more'],
    [{ services: [{ name: ' ' }] }, 'one service has an empty name'],
    [{ services: [{ name: 's', roleAttributes: ['#web'] }] }, '"s" has the attribute "#web"'],
    [{ identities: [alice], edgeRouters: [{ name: 'alice' }] }, 'edge router "alice" shares its name with an identity'],
  ])('refuses a faulty overlay at synthesis (%#)', (overlay, message) => {
    expect(() => new ZitiOverlay(newStack(), 'overlay', props(overlay))).toThrow(`mine/overlay: ${message}`);
  });

  test('refuses a credential for a stranger, and two for one identity', () => {
    const token = (name) => ({ form: 'token', identity: alice, secret: { namespace: 'shop', name } });
    const credentials = (overlay, ...all) => new ZitiCredentials(newStack(), 'c', props(overlay, all));
    expect(() => credentials({}, token('a'))).toThrow('the credential in Secret shop/a refers to "alice"');
    expect(() => credentials({ identities: [alice] }, token('a'), token('b'))).toThrow(
      'two credentials are for "alice"',
    );
  });
});

describe("the platform's Jobs", () => {
  function jobs(settings = {}) {
    const base = {
      version: 1,
      name: 'dev',
      domain: 'example.test',
      port: 2496,
      cluster: { kind: 'k3s', context: 'x' },
    };
    const [app, environment] = [new App({ outdir: folder() }), defineEnvironment({ ...base, ...settings })];
    for (const Stack of [ZitiStack, PlatformStack, AppsStack]) new Stack(app, Stack.name, { environment });
    return Object.fromEntries(
      app.node.findAll().flatMap((one) => (one instanceof ClusterJob ? [[one.node.path, one]] : [])),
    );
  }
  const rights = (job) =>
    job.manifests.objects
      .filter(({ kind }) => kind === 'Role')
      .flatMap(({ metadata, rules }) => rules[0].resourceNames.map((name) => `${metadata.namespace}/${name}`));
  const allRights = (all) => Object.fromEntries(Object.entries(all).map(([path, job]) => [path, rights(job)]));

  test('each owns the Secrets of its own stack; without oidc there is no administrator', () => {
    const all = jobs();
    expect(allRights(all)).toEqual({
      'ZitiStack/ziti-overlay': ['ziti/ziti-router-enrollment'],
      'PlatformStack/ziti-credentials': [
        'platform/ziti-management-enrollment',
        'platform/terminal-proxy-ziti-identity',
      ],
      'PlatformStack/openfga-admin': [],
      'AppsStack/agyn-registrations': [
        'platform/reminders-service-token',
        'platform/telegram-connector-service-token',
        'platform/k8s-runner-service-token',
      ],
    });
    expect(inputOf(all['AppsStack/agyn-registrations'])).not.toHaveProperty('adminSubject');
    expect(JSON.stringify(inputOf(all['ZitiStack/ziti-overlay']))).not.toContain('diagnostics');
  });

  test('with renewal, the credentials Job also runs daily, and may restart only the readers of two Secrets', () => {
    const { objects } = jobs({ renewal: true })['PlatformStack/ziti-credentials'].manifests;
    const [role, job, cronJob] = objects.filter(({ kind }) => /^(Role|Job|CronJob)$/.test(kind));
    expect(role.rules.map(({ resources, resourceNames, verbs }) => `${verbs} ${resources} ${resourceNames}`)).toEqual([
      'get,create,patch secrets ziti-management-identity,terminal-proxy-ziti-identity',
      'get,patch deployments ziti-management',
      'get,patch deployments terminal-proxy',
    ]);
    expect(cronJob).toMatchObject({
      metadata: { namespace: 'ziti', name: 'ziti-credentials' },
      spec: { schedule: '30 4 * * *', concurrencyPolicy: 'Forbid', jobTemplate: { spec: job.spec } },
    });
  });

  test('they follow disable, diagnostics, oidc, secrets and jobs.image', () => {
    const all = jobs({
      disable: ['telegram-connector', 'reminders'],
      ziti: { diagnostics: true },
      oidc: { issuer: 'https://id.example.test', clientId: 'c', adminSubject: 'me' },
      secrets: { 'ziti-controller-admin-secret': 'my-ziti', 'cluster-admin-token': 'my-token' },
      jobs: { image: 'registry.example.test/node:22' },
    });
    const registrations = all['AppsStack/agyn-registrations'];
    expect(rights(registrations)).toEqual(['platform/k8s-runner-service-token']);
    expect(rights(all['PlatformStack/ziti-credentials'])).toContain('platform/ziti-diagnostics');
    expect(inputOf(registrations).adminSubject).toBe('me');
    const containers = Object.values(all).map((job) => podOf(job).containers[0]);
    expect(new Set(containers.map(({ image }) => image))).toEqual(new Set(['registry.example.test/node:22']));
    const secrets = containers.flatMap(({ env }) =>
      env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef?.name ?? []),
    );
    expect(new Set(secrets)).toEqual(new Set(['my-ziti', 'authorization-openfga', 'my-token']));
  });
});

describe('a report', () => {
  test('fits a termination message, keeps errors first, and counts what it leaves out', () => {
    const changes = Array.from({ length: 1000 }, () => ({ kind: 'change', text: 'créer une identité' }));
    const message = formatReport([...changes, { kind: 'error', text: 'two\nlines' }]);
    expect(Buffer.byteLength(message)).toBeLessThanOrEqual(4096);
    const { lines, omitted } = parseReport(message);
    expect([lines[0], lines.length + omitted]).toEqual([{ kind: 'error', text: 'two lines' }, 1001]);
  });

  test('is told from a crash, and a newer format is refused', () => {
    expect(parseReport('error: out of memory')).toBeUndefined();
    expect(() => parseReport('(report format 2)')).toThrow('report format 2; upgrade cdktf-underlay');
  });
});
