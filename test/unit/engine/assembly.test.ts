import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { groupByCluster, readAssembly } from '../../../engine/assembly';
import { kubeconfigOf } from '../../../engine/providers';
import { readApp, synthesize } from '../../../engine/synthesize';
import { assemblyOf } from '../../support/apps';
import { folder } from '../../support/project';

const read = (stacks) => readAssembly(assemblyOf(stacks), '/apps/shop');
const names = (stacks) => stacks.map(({ name }) => name);
const declaring = (underlay) => ({ '//': { underlay } });
const lookingUp = (stack) => declaring({ lookups: [{ address: 'a', service: { namespace: 'n', name: 's' }, stack }] });
const on = (context) => ({ provider: { kubernetes: [{ config_path: '/kube', config_context: context }] } });

describe('boot order', () => {
  test('comes from dependencies, lookups and declared places, whatever the names', () => {
    const { stacks, name } = read({
      a: { dependencies: ['b'] },
      b: lookingUp('c'),
      c: declaring({ order: 2 }),
      d: declaring({ order: 1 }),
    });
    expect(names(stacks)).toEqual(['d', 'c', 'b', 'a']);
    expect(stacks.at(-1).after).toEqual(['d', 'c', 'b']);
    expect(stacks.map(({ config }) => config['//'].underlay.order)).toEqual([1, 2, 3, 4]);
    expect(name).toBe('shop');
  });

  test('a lookup may name a stack of another app', () => {
    expect(read({ a: lookingUp('elsewhere') }).stacks[0].after).toEqual([]);
  });

  test('two environments in one app number their stacks apart', () => {
    const of = (workDir, order) => declaring({ order, app: { workDir } });
    const { stacks } = read({ a1: of('/a', 1), a2: of('/a', 2), b1: of('/b', 1), b2: of('/b', 2) });
    expect(stacks.map(({ name, after }) => [name, ...after])).toEqual([['a1'], ['b1'], ['a2', 'a1'], ['b2', 'b1']]);
  });

  test('stacks that wait for each other are refused', () => {
    expect(() => read({ a: { dependencies: ['b'] }, b: lookingUp('a') })).toThrow('a -> b -> a wait for each other');
  });
});

test('the stacks of each context are judged together, with the stacks that they build on', () => {
  const { stacks } = read({
    dev: on('dev'),
    'dev-apps': on('dev'),
    dns: {},
    prod: { ...on('prod'), dependencies: ['vpc'] },
    vpc: {},
  });
  expect(groupByCluster(stacks).map(names)).toEqual([['dev', 'dev-apps'], ['dns'], ['vpc', 'prod']]);
});

describe("a provider's kubeconfig", () => {
  const of = (provider, key = 'kubernetes') => kubeconfigOf({ provider }, '/out/stacks/a', key);
  afterEach(() => ['KUBE_CONFIG_PATHS', 'KUBE_CTX'].forEach((name) => delete process.env[name]));

  test.each([
    [{ config_path: '~/.kube/config' }, { files: [join(homedir(), '.kube/config')] }],
    [
      { config_path: '../../kube', config_context: 'a$${b' },
      { files: ['/out/kube'], context: 'a${b' },
    ],
    [{ config_paths: ['/a', '/b'] }, { files: ['/a', '/b'] }],
    [{}, undefined],
    [{ config_path: '${var.kubeconfig}' }, undefined],
    [{ config_path: '/a', config_context: '${data.x.y.name}' }, undefined],
    [{ config_path: '/a', host: 'https://127.0.0.1:1' }, undefined],
  ])('%j', (settings, expected) => {
    expect(of({ kubernetes: [settings] })).toEqual(expected);
    expect(of({ helm: [{ kubernetes: settings }] }, 'helm')).toEqual(expected);
  });

  test('comes from the variables that the provider reads, and differs by alias', () => {
    Object.assign(process.env, { KUBE_CONFIG_PATHS: '/a:/b', KUBE_CTX: 'lab' });
    const provider = { kubernetes: [{ alias: 'other', config_path: '/c', config_context: 'far' }, {}] };
    expect(of(provider)).toEqual({ files: ['/a', '/b'], context: 'lab' });
    expect(of(provider, 'kubernetes.other')).toEqual({ files: ['/c'], context: 'far' });
  });
});

describe('an app that is a command', () => {
  const WRITE = `mkdir -p "$CDKTF_OUTDIR/stacks/a" && echo "$CDKTF_CONTEXT_JSON" > "$CDKTF_OUTDIR/stacks/a/cdk.tf.json" &&
    echo '{"stacks":{"a":{}}}' > "$CDKTF_OUTDIR/manifest.json"`;

  test('gets the output folder and the context of cdktf.json', async () => {
    const project = { output: 'out', context: { flag: true }, terraformModules: ['./local', 'a/b/aws'] };
    const cwd = folder({ 'cdktf.json': `\uFEFF${JSON.stringify(project)}` });
    const [stack] = (await readApp({ command: WRITE, cwd })).stacks;
    expect(stack.directory).toBe(join(cwd, 'out/stacks/a'));
    expect(stack.config).toEqual({ flag: true, cdktfRelativeModules: ['./local'] });
  });

  test("is refused if it fails, or leaves only an earlier run's output", async () => {
    const cwd = folder();
    await readApp({ command: WRITE, cwd });
    await expect(readApp({ command: 'true', cwd })).rejects.toThrow('the app wrote no manifest.json');
    await expect(readApp({ command: 'echo no region >&2; exit 3', cwd })).rejects.toThrow('status 3:\n  no region');
  });
});

test('a function is told that it is only inspected where its output is deleted, and nowhere else', async () => {
  const calls = [];
  const build = (outdir, context) => {
    calls.push({ outdir, context });
    cpSync(assemblyOf({ a: {} }), outdir, { recursive: true });
  };
  await readApp({ build, outdir: folder() });
  await synthesize({ build, outdir: folder() });
  expect(calls.map(({ outdir, context }) => [existsSync(outdir), context])).toEqual([
    [false, { 'cdktf-underlay:inspection': true }],
    [true, {}],
  ]);
});

test.each([
  ['manifest.json', '{"stacks":', 'not JSON; synthesize the app again'],
  ['manifest.json', '{"stacks":{}}', 'the app has no stacks'],
  ['manifest.json', '{"stacks":{"a":{"synthesizedStackPath":"stacks/a/cdk.tf"}}}', 'this stack is in HCL'],
  ['stacks/a/cdk.tf.json', '{"//":{"underlay":{"app":{"workDir":3}}}}', 'its app settings are damaged'],
  ['stacks/a/cdk.tf.json', '{"//":{"underlay":{"version":2}}}', 'upgrade cdktf-underlay'],
])('a bad %s is refused: %s', (file, content, message) => {
  const outdir = assemblyOf({ a: {} });
  writeFileSync(join(outdir, file), content);
  expect(() => readAssembly(outdir, '/')).toThrow(message);
});
