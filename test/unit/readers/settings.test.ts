import fc from 'fast-check';
import { parseAddress, parseClient } from '../../../gate/readers/addresses';
import { readFlows, readWaivers } from '../../../gate/readers/settings';
import { applyWaivers } from '../../../gate/waivers';
import { InputError } from '../../../model/errors';

const FLOWS = `version: 1
flows:
  - name: checkout
    expect: reachable
    from: shop/web
    to: API.Example.com:443
  - { name: dns, expect: blocked, from: "jobs/a.io/b=c,d=", to: "[fd00::1]:53", protocol: udp, resolver: dns/own }
`;

const jsonFlows = (name) =>
  `{"version": 1, "flows": [\n{"name": ${name}, "expect": "blocked", "from": "a/b", "to": "c:1"}]}`;

test('a flows file may be JSON', () => {
  const [{ origin, ...flow }] = readFlows('flows.json', jsonFlows('"x"'));
  expect(flow).toEqual({
    name: 'x',
    expect: 'blocked',
    from: { namespace: 'a', workload: 'b' },
    to: { host: 'c', port: 1 },
  });
  expect(origin.line()).toBe(2);
});

test.each(['1.10', '1e3', '-0', '12345678901234567891'])('in JSON too, the number %s is not taken for text', (name) => {
  expect(() => readFlows('flows.json', jsonFlows(name))).toThrow(`flows.json:2: ${name} would be read as the number`);
});

test('a flows file gives flows with their lines', () => {
  const flows = readFlows('flows.yaml', FLOWS);
  expect(flows).toMatchObject([
    {
      name: 'checkout',
      expect: 'reachable',
      from: { namespace: 'shop', workload: 'web' },
      to: { host: 'api.example.com', port: 443 },
    },
    {
      from: { namespace: 'jobs', labels: { 'a.io/b': 'c', d: '' } },
      to: { host: 'fd00::1', port: 53 },
      protocol: 'UDP',
      resolver: { namespace: 'dns', name: 'own' },
    },
  ]);
  expect(flows.map(({ origin }) => origin.line())).toEqual([3, 7]);
});

test.each([
  ['version: 1', 'version: 2', 'flows.yaml:1: version: found 2; this release reads format version 1'],
  ['shop/web', 'web', 'flows.yaml:5: flows.0.from: found "web"; expected NAMESPACE/WORKLOAD'],
  [':443', ':70000', 'flows.yaml:6: flows.0.to: found "API.Example.com:70000"; expected a port from 1 to 65535'],
  ['API.Example.com', '10.0.0.256', 'expected a valid host name or IP address'],
  ['expect: reachable', 'expects: reachable', 'flows.yaml:4: flows.0.expects: unknown key; did you mean "expect"?'],
  ['name: dns', 'name: checkout', 'flows.yaml:7: flows.1.name: a second flow "checkout"'],
])('a flows file with %s changed to %s is refused', (from, to, message) => {
  expect(() => readFlows('flows.yaml', FLOWS.replace(from, to))).toThrow(message);
});

test.each([
  ['a quoted version', FLOWS.replace('version: 1', 'version: "1"')],
  ['CR alone', FLOWS.replaceAll('\n', '\r')],
])('%s makes no difference', (_, text) => {
  expect(readFlows('f', text).map(({ name }) => name)).toEqual(['checkout', 'dns']);
});

test('any text is an address or a client, or an input error', () => {
  const outcome = (parse, text) => {
    try {
      return parse(text);
    } catch (error) {
      expect(error).toBeInstanceOf(InputError);
      return undefined;
    }
  };
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(...'a1.:/[]=, '), maxLength: 8 }), (text) => {
      const [address, client] = [outcome(parseAddress, text), outcome(parseClient, text)];
      return (
        (!address || (address.host !== '' && address.port > 0)) && (!client || text.includes(`${client.namespace}/`))
      );
    }),
    { seed: 1, numRuns: 500 },
  );
});

describe('waivers', () => {
  const finding = (message, subject = 'Deployment shop/web') => ({
    rule: 'plain-secret',
    severity: 'error',
    subject,
    message,
  });
  const waivers = (extra = '') =>
    readWaivers(
      'w.yaml',
      `version: 1\nwaivers:\n  - { rule: plain-secret, subject: Deployment shop/web, reason: demo, expires: 2027-01-31${extra} }`,
    );
  const judged = (findings, now, extra) => applyWaivers(findings, waivers(extra), new Date(now));
  const kinds = (findings) => findings.map(({ rule, severity }) => `${severity} ${rule}`);

  test('turn one finding into a note, to the end of their last day', () => {
    expect(judged([finding('A'), finding('A', 'Deployment shop/api')], '2027-01-31T23:59Z')).toEqual([
      { ...finding('waived until 2027-01-31 (demo): A'), severity: 'note' },
      finding('A', 'Deployment shop/api'),
    ]);
  });

  test('are reported when expired or unused', () => {
    const expired = judged([finding('A')], '2027-02-01T00:00Z');
    expect(kinds(expired)).toEqual(['error plain-secret', 'warning expired-waiver']);
    expect(expired[1]).toMatchObject({ file: 'w.yaml', line: 3 });
    expect(kinds(judged([], '2027-01-01'))).toEqual(['warning unused-waiver']);
  });

  test('waive nothing where they fit two findings, until narrowed', () => {
    const two = [finding('TOKEN'), finding('PASSWORD')];
    expect(kinds(judged(two, '2027-01-01'))).toEqual([
      'error plain-secret',
      'error plain-secret',
      'warning ambiguous-waiver',
    ]);
    expect(kinds(judged(two, '2027-01-01', ', contains: TOKEN'))).toEqual(['note plain-secret', 'error plain-secret']);
  });

  test.each([
    ['subject: s, reason: r, expires: 2027-02-30', 'expected a date such as 2027-01-31'],
    ['subject: s, reason: r, expires: 01/02/2027', 'expected a date such as 2027-01-31'],
    ['subject: s, reason: " ", expires: 2027-01-31', 'expected a reason'],
    ['subject: s, reason: r', 'expires: missing'],
    ['reason: r, expires: 2027-01-31', 'name the finding by its subject'],
  ])('refuse { %s }', (fields, message) => {
    expect(() => readWaivers('w.yaml', `version: 1\nwaivers: [{ rule: x, ${fields} }]`)).toThrow(message);
  });
});

test('more faults than zod can carry are still a plain refusal', () => {
  expect(() => readFlows('flows.yaml', `version: 1\nflows: [${'{},'.repeat(49_000)}]`)).toThrow(
    expect.objectContaining({
      name: 'InputError',
      message: 'flows.yaml: too many faults to list; is it the right file?',
    }),
  );
});
