import { symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { formatYaml, parseYaml } from '../../../io/yaml';
import { readPaths as readWith } from '../../../gate/readers/paths';
import { InputError } from '../../../model/errors';
import { folder } from '../../support/project';

const SERVICE = `apiVersion: v1
kind: Service
metadata: { name: web, namespace: shop }
spec:
  ports:
    - port: 80
      targetPort: 8080
`;
const service = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'web', namespace: 'shop' },
  spec: { ports: [{ port: 80, targetPort: 8080 }] },
};
const json = JSON.stringify(service);

const readPaths = (paths) => readWith(paths, { store: { cache: '/nonexistent' } });
const read = async (content) =>
  (await readPaths([join(folder({ 'in.yaml': content }), 'in.yaml')])).clusters[0].reading.objects;
const objects = async (content) => (await read(content)).map(({ object }) => object);
const value = (text) => parseYaml(text, 'f')[0].value;

test.each([
  ['a byte order mark', `\uFEFF${SERVICE}`],
  ['UTF-16', Buffer.from(`\uFEFF${SERVICE}`, 'utf16le')],
  ['CRLF', SERVICE.replaceAll('\n', '\r\n')],
  ['empty documents', `---\n# nothing\n---\n${SERVICE}---\n...\n`],
  ['a directive', `%YAML 1.1\n---\n${SERVICE}`],
  ['quoted ports', SERVICE.replace(/ (\d+)$/gm, ' "$1"')],
  ['a merge key', SERVICE.replace('- port: 80', '- <<: &base { port: 80, targetPort: 1 }')],
  ['JSON', JSON.stringify(service, null, '\t')],
  ['flow style', json.replaceAll('"', '').replaceAll(':', ': ')],
  ['a List', `{"apiVersion":"v1","kind":"List","items":[${json}]}`],
  ['an array', `[${json}]`],
  [
    'a typed list',
    JSON.stringify({
      apiVersion: 'v1',
      kind: 'ServiceList',
      items: [{ metadata: service.metadata, spec: service.spec }],
    }),
  ],
])('%s gives the plain file’s objects', async (_, content) => {
  expect(await objects(content)).toEqual([service]);
});

test('JSON values may follow one another, or be YAML documents', async () => {
  expect(await objects(`${json}\n${json}`)).toEqual([service, service]);
  expect(await objects(`${json}\n---\n${json}`)).toEqual([service, service]);
});

test('scalars are read as Kubernetes reads them', () => {
  expect(value('[yes, off, 010, 0o17, 0x1f, 1_000, 1e3, 12:30, 2024-01-02, "no", ~, !!binary aGk=]')).toEqual([
    true,
    false,
    8,
    15,
    31,
    1000,
    1000,
    '12:30',
    '2024-01-02',
    'no',
    null,
    'aGk=',
  ]);
});

test.each([
  ['a closing bracket under its key', 'a:\n  b: [\n    1,\n  ]', { a: { b: [1] } }],
  ['bracketed lines with no indentation', 'a:\n  b: {\nc: 1,\nd: 2\n}', { a: { b: { c: 1, d: 2 } } }],
  ['a quoted value that goes on with no indentation', 'a:\n  b: "one\ntwo"', { a: { b: 'one two' } }],
  ['tags of other programs', 'a: !Ref name\nb: !If [c]\nd: !x { e: 1 }', { a: 'name', b: ['c'], d: { e: 1 } }],
])('%s is accepted, as by kubectl', (_, text, expected) => {
  expect(value(text)).toEqual(expected);
});

test('what formatYaml writes reads back as itself', () => {
  const texts = ['no', 'y', '010', '1_000', '0x_f', '1e3', '0o17', '~', '<<', '12:30', '1.10', '', '-.5'];
  expect(value(formatYaml(texts))).toEqual(texts);
});

test('hosts lose their case, and labels keep their text', async () => {
  const [route] = await objects(`{ apiVersion: networking.istio.io/v1, kind: VirtualService,
    metadata: { name: a, labels: { port: "80", host: Big } }, spec: { hosts: [Shop.Example.COM] } }`);
  expect(route).toMatchObject({
    metadata: { labels: { port: '80', host: 'Big' } },
    spec: { hosts: ['shop.example.com'] },
  });
});

test('a template in configuration data is data', async () => {
  expect(
    await objects('{ apiVersion: v1, kind: ConfigMap, metadata: { name: a }, data: { b: "{{ .Values.c }}" } }'),
  ).toHaveLength(1);
});

test('lines lead to the object and to its fields', async () => {
  const [, second] = await read(`${SERVICE}---\n# web again\n${SERVICE}`);
  const fields = [[], ['spec', 'ports', 0, 'targetPort'], ['spec', 'selector', 'app']];
  expect(fields.map((field) => second.origin.line(field))).toEqual([10, 16, 13]);
  const [, item] = await read(`{"apiVersion": "v1", "kind": "List", "items": [\n${json},\n${json}\n]}`);
  expect(item.origin.line(['spec'])).toBe(3);
});

const laughs = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]\n`).join('');
const tower = Array.from({ length: 120 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}]\n`).join('');

test.each(
  [
    [`${SERVICE}---\n${SERVICE}kind: Pod\n`, ':16: duplicate key "kind"'],
    ['{"kind": "Pod",\n"kind": "Service"}', ':2: duplicate key "kind"'],
    ['[{"a": 1}, {"a": {"a": 1},\n"b": [{"a": 1}],\n"a": 2}]', ':3: duplicate key "a"'],
    [SERVICE.replace('80', '{{ .Values.port }}'), ':6: this looks like a template that was not rendered'],
    [`{{- if .Values.on }}\n${SERVICE}{{- end }}`, ':1: this looks like a template'],
    [SERVICE.replace('web', '"{{ .Release.Name }}"'), ':3: this looks like a template'],
    [SERVICE.replace('web', '123'), ':3: not a Kubernetes object: metadata.name is not text'],
    [SERVICE.replace('shop', 'no'), ':3: metadata.namespace is not text'],
    [SERVICE.replace('kind: Service\n', ''), ':1: not a Kubernetes object: kind is missing'],
    [`${SERVICE}---\nhello\n`, ':9: not a Kubernetes object: apiVersion is missing'],
    [
      'apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: { name: a }\nspec:\n  source:\n    targetRevision: 1.10\n',
      ':6: targetRevision is read as the number 1.1; put it in quotes',
    ],
    ['```yaml\n' + SERVICE + '```', ':1: a Markdown fence'],
    [SERVICE.replace('kind: ', 'kind:\u00a0'), ':2: a no-break space'],
    [`// web\n${JSON.stringify(service, null, 2)}`, ':1: a comment, which JSON does not allow'],
    [SERVICE.replace('8080', '"{{ .Values.port }}"'), ':7: this looks like a template'],
    ['name: value\n', ':1: not Kubernetes objects'],
    ['# only a comment\n', ': holds no Kubernetes objects'],
    ['{"apiVersion":"v1","kind":"List","items":[]}', ': holds no Kubernetes objects'],
    [`a0: &a0 lol\n${laughs}`, ':8: aliases expand to more than the limit of 16 MB'],
    ['password: *hunter2\n', ':1: an unknown tag or alias; put a value that starts with "!" or "*" in quotes'],
    ['a: &a [*a]\n', ':1: this alias refers to a value that contains it'],
    [`a0: &a0 x\n${tower}`, ':101: nested more than 100 levels deep'],
    ['['.repeat(100_000) + ']'.repeat(100_000), ':1: nested more than 100 levels deep'],
    [`[${'1,'.repeat(12_100_000)}1]`, ': more than the limit of 12,000,000 values'],
    ['---\n'.repeat(500_001), ': more than the limit of 500,000 documents'],
  ].map(([content, message]) => ({ content, message })),
)('refuses with "in.yaml$message"', async ({ content, message }) => {
  await expect(read(content)).rejects.toThrow(`in.yaml${message}`);
});

test('a file over the limit is refused unread', async () => {
  const file = join(folder({ 'big.yaml': '' }), 'big.yaml');
  truncateSync(file, 257 * 1024 * 1024);
  await expect(readPaths([file])).rejects.toThrow('over the limit of 256 MB');
});

test('a syntax error does not quote the file', async () => {
  const error = await read('kind: Secret\nstringData:\n  password: "hunter2\n').catch((caught) => caught);
  expect(error).toBeInstanceOf(InputError);
  expect(error.message).not.toContain('hunter2');
});

test('a folder gives each manifest once, through any links, and names what it skips', async () => {
  const root = folder({
    'a/web.yml': SERVICE,
    'a/skaffold.yaml': 'apiVersion: skaffold/v4beta1\nkind: Config\nmetadata: { name: a }',
    'README.md': '{{',
    '.git/x.yaml': '{{',
  });
  symlinkSync(root, join(root, 'a/up'));
  symlinkSync('loop', join(root, 'loop'));
  symlinkSync('a/web.yml', join(root, 'again.yaml'));
  const {
    clusters: [{ reading }],
    skipped,
  } = await readPaths([root, join(root, 'a')]);
  expect(reading.objects.map(({ origin }) => origin.file)).toEqual([join(root, 'again.yaml')]);
  expect(skipped).toEqual([{ path: join(root, 'a/skaffold.yaml'), reason: 'not Kubernetes objects' }]);
  await expect(readPaths([join(root, 'loop')])).rejects.toThrow('leads back to itself');
});

test('one empty path among good ones is refused', async () => {
  const root = folder({ 'good.yaml': SERVICE, 'empty.yaml': '' });
  await expect(readPaths([join(root, 'good.yaml'), join(root, 'empty.yaml')])).rejects.toThrow('empty.yaml: holds no');
});

test('any JSON reads back as itself', () => {
  fc.assert(
    fc.property(fc.array(fc.jsonValue({ stringUnit: 'binary' })), (data) => {
      expect(value(JSON.stringify(data, null, 1))).toEqual(JSON.parse(JSON.stringify(data)));
    }),
    { seed: 1, numRuns: 200 },
  );
});

test.each([
  [String.raw`{"a\\": 1, "a\\": 2}`, 'f:1: duplicate key'],
  [String.raw`{"a": "\": ", "b" : 1, "b"` + '\n: 2}', 'f:2: duplicate key "b"'],
  ['{"__proto__": 1, "__proto__": 2}', 'f:1: duplicate key "__proto__"'],
  ['{"a": {"b": 1, "c": 2}, "a": 3}', 'f:1: duplicate key "a"'],
])('the JSON %s is refused', (text, message) => {
  expect(() => parseYaml(text, 'f')).toThrow(message);
});

test('text in JSON that looks like a key is no key', () => {
  expect(value(String.raw`{"a": ": b", "c": "{\"c\": 1, \"c\\\": 2}"}`)).toEqual({
    a: ': b',
    c: String.raw`{"c": 1, "c\": 2}`,
  });
});

test('any text gives documents whose lines are in it, or an input error', () => {
  const pieces = [
    ...'{}[]:,"\'\\#|>?!\n\t\r%',
    '- ',
    ': ',
    '  ',
    '---\n',
    '...\n',
    '&a ',
    '*a',
    '<<',
    'a',
    '1',
    '!!set ',
  ];
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...pieces), maxLength: 14 }), (text) => {
      let documents;
      try {
        documents = parseYaml(text, 'f');
      } catch (error) {
        return error instanceof InputError && /^f:\d+: /.test(error.message);
      }
      return documents.every(({ line }) => line(['a', 0]) >= 1 && line(['a', 0]) <= text.split(/[\r\n]/).length);
    }),
    { seed: 1, numRuns: 3000 },
  );
});

test('in JSON too, a field has the line of its key, and a missing one that of its parent', () => {
  const [, { line }] = parseYaml('{}\n{"a": "[,\\"",\n"b":\n[[],\n{"c": 1,\n"\\u0064": [\n2]}]}', 'f');
  const fields = [[], ['a', 0], ['b'], ['b', 0], ['b', 0, 0], ['b', 1, 'c'], ['b', 1, 'd'], ['b', 1, 'd', 0], ['b', 2]];
  expect(fields.map((field) => line(field))).toEqual([2, 2, 3, 4, 4, 5, 6, 7, 3]);
});
