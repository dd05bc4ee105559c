/** What one CoreDNS server answers when it is asked for a name's address. */
import { posix } from 'node:path';
import { textAt } from '../../model/json';
import { hasPlaceholder } from '../../model/symbols';
import type { Cluster } from '../cluster';
import { best, cached, indexBy, memoize } from '../cluster/collections';
import { familyOf, isIp } from '../cluster/ip';
import { backendLocation, type Location, locationsAt, serviceLocation } from '../cluster/locations';
import { gatewayBehind } from '../cluster/managed-gateways';
import { backendsOf, serviceNamed } from '../cluster/services';
import { unrenderedProducer } from '../cluster/coverage';
import { type Directive, type Files, isWithin, normalName, type ServerBlock } from './corefile';
import { compilePattern } from './pattern';
import type { Resolver } from './resolver';
import { rewrite } from './rewrite';
import { parseZone, recordsFor, type Zone } from './zone';

/** `how` says what the server did, for the hop's message. */
export type Answer = { readonly how: readonly string[] } & (
  | { readonly kind: 'found'; readonly locations: readonly Location[] }
  | { readonly kind: 'alias'; readonly name: string }
  /** An upstream without an address is the server's own `resolv.conf`. */
  | {
      readonly kind: 'forward';
      readonly name: string;
      readonly upstreams: readonly { address?: string; port?: number }[];
    }
  /** `meant`: the name was rewritten or names a namespace, so it is the one on the search path that the client meant. */
  | { readonly kind: 'none'; readonly meant?: boolean }
  | { readonly kind: 'unknown' }
);

interface Query {
  readonly cluster: Cluster;
  readonly files: Files;
  readonly server: ServerBlock;
  readonly name: string;
}

/** Undefined passes the query on to the next plugin. */
type Plugin = (query: Query, directive: Directive, zone: string) => Answer | undefined;

const none = (why: string, meant = false): Answer => ({ kind: 'none', how: [why], meant });
const unknown = (why: string): Answer => ({ kind: 'unknown', how: [why] });

const linesOf = ({ block }: Directive, name: string): Directive[] => block.filter((line) => line.name === name);

const fallthroughsOf = memoize((directive: Directive) => linesOf(directive, 'fallthrough'));

function fallsThrough(directive: Directive, name: string): boolean {
  return fallthroughsOf(directive).some(
    ({ args }) => args.length === 0 || args.some((zone) => isWithin(name, normalName(zone))),
  );
}

function addresses(cluster: Cluster, texts: readonly string[], how: string): Answer {
  // Of a name with both families, the IPv4 addresses are judged.
  const preferred = best(texts, (text) => Number(familyOf(text) !== 'ipv6'));
  const locations = preferred.map((text) => locationsAt(cluster, text));
  const unseen = preferred.find((_, index) => locations[index]?.length === 0);
  return unseen === undefined
    ? { kind: 'found', locations: locations.flat(), how: [how] }
    : unknown(`${how}, as ${unseen}, which stands for nothing in the input`);
}

function fileAt({ files, server }: Query, path: string): string | undefined {
  return files.get(posix.resolve('/', server.plugins.find(({ name }) => name === 'root')?.args[0] ?? '.', path));
}

const hostTables = new WeakMap<Directive, ReadonlyMap<string, readonly string[][]>>();

const hosts: Plugin = (query, directive) => {
  const table =
    hostTables.get(directive) ??
    indexBy(
      [
        ...directive.block.map(({ name, args }) => [name, ...args]),
        ...(fileAt(query, directive.args[0] ?? '/etc/hosts') ?? '')
          .split('\n')
          .map((line) => (line.split('#')[0] ?? '').trim().split(/\s+/)),
      ].filter(([address = '']) => isIp(address) || hasPlaceholder(address)),
      (line) => line.slice(1).map(normalName),
    );
  hostTables.set(directive, table);
  const found = table.get(query.name)?.flatMap((line) => line.slice(0, 1));
  if (found) return addresses(query.cluster, found, 'from a hosts entry');
  return fallsThrough(directive, query.name) ? undefined : none(`hosts has no ${query.name}, and no fallthrough`);
};

const namespacesOf = memoize((directive: Directive) => linesOf(directive, 'namespaces').flatMap(({ args }) => args));

/** The address that a label such as `10-0-0-1` spells, or nothing. */
const dashed = (text: string): string => (isIp(text.replaceAll('-', '.')) ? text.replaceAll('-', '.') : '');

function clusterRecord({ cluster, name }: Query, directive: Directive, zone: string): Answer {
  const labels = name.slice(0, -zone.length - 1).split('.');
  const type = labels.pop();
  const namespace = labels.pop() ?? '';
  const label = labels.pop() ?? '';
  const member = labels.pop();
  if (
    type === 'pod' &&
    !member &&
    dashed(label) &&
    linesOf(directive, 'pods').some(({ args }) => args[0] !== 'disabled')
  )
    return addresses(cluster, [dashed(label)], 'a pod name');
  if (type !== 'svc' || !label || labels.length > 0) return none(`${name} is no Service's name`);
  const served = namespacesOf(directive);
  if (served.length > 0 && !served.includes(namespace)) return none(`it does not serve namespace ${namespace}`);

  const service = serviceNamed(cluster, { namespace, name: label });
  if (!service) {
    const missing = `there is no Service ${namespace}/${label}`;
    // With a member, this is more likely a longer name that the search path has been added to.
    const installer = member
      ? undefined
      : (unrenderedProducer(cluster, namespace, [label]) ?? gatewayBehind(cluster, { namespace, name: label }));
    return installer ? unknown(`${missing} in the input, but ${installer} may bring it`) : none(missing, !member);
  }
  const external = service.spec.type === 'ExternalName' && textAt(service.spec, 'externalName');
  if (external && !member)
    return { kind: 'alias', name: normalName(external), how: [`${service.title} is an alias of ${external}`] };
  if (!service.headless && !member) return { kind: 'found', locations: [serviceLocation(service)], how: [] };
  const locations = backendsOf(cluster, service)
    .filter(
      ({ pod, ip }) => !member || [pod?.name, textAt(pod?.spec, 'hostname')].includes(member) || dashed(member) === ip,
    )
    .map((backend) => ({ ...backendLocation(cluster, backend), via: service }));
  if (locations.length > 0)
    return { kind: 'found', locations, how: [`${service.title} gives its pods' own addresses`] };
  return none(`${service.title} has no ready pod${member ? ` named ${member}` : ', and is headless'}`, !member);
}

const kubernetes: Plugin = (query, directive, zone) => {
  const found = clusterRecord(query, directive, zone);
  return found.kind === 'none' && fallsThrough(directive, query.name) ? undefined : found;
};

const zonesOf = memoize<Directive, Map<string, Zone | undefined>>(() => new Map());

const file: Plugin = (query, directive, origin) => {
  const [path = ''] = directive.args;
  const [text, zones] = [fileAt(query, path), zonesOf(directive)];
  if (text === undefined) return unknown(`the zone file ${path} is not in the input`);
  const zone = cached(zones, origin, () => parseZone(text, origin));
  if (!zone) return unknown(`the zone file ${path} cannot be read in full`);
  if (!zone.names.get(origin)?.some(({ type }) => type === 'SOA'))
    return none(`the zone file ${path} has no SOA record for ${origin}`, true);
  const records = recordsFor(zone, query.name);
  if (records === 'delegated') return unknown(`the zone file ${path} delegates ${query.name} to another server`);
  const alias = records.find(({ type }) => type === 'CNAME');
  if (alias)
    return { kind: 'alias', name: alias.data, how: [`the zone file ${path} makes it an alias of ${alias.data}`] };
  const found = records.filter(({ type }) => type === 'A' || type === 'AAAA').map(({ data }) => data);
  if (found.length > 0) return addresses(query.cluster, found, `from the zone file ${path}`);
  return fallsThrough(directive, query.name)
    ? undefined
    : none(`the zone file ${path} has no address for ${query.name}`);
};

const patternsOf = memoize((directive: Directive) =>
  linesOf(directive, 'match').flatMap(({ args }) => args.map(compilePattern)),
);

const template: Plugin = ({ cluster, name }, directive) => {
  if (!['A', 'ANY'].includes(directive.args[1]?.toUpperCase() ?? '')) return undefined;
  const patterns = patternsOf(directive);
  if (patterns.includes(undefined)) return unknown('a template has a pattern that we cannot follow');
  if (patterns.length > 0 && !patterns.some((pattern) => pattern?.exec(`${name}.`))) {
    return fallsThrough(directive, name)
      ? undefined
      : none(`a template does not match ${name}, and has no fallthrough`);
  }
  const records = linesOf(directive, 'answer').flatMap(({ args }) =>
    args.map((record) => record.trim().split(/\s+/).slice(-2)),
  );
  if (records.length === 0) return none('a template answers with no address');
  const [[type, data = ''] = []] = records;
  if (type === 'CNAME' && !data.includes('}'))
    return { kind: 'alias', name: normalName(data), how: [`a template makes it an alias of ${data}`] };
  if (records.some(([each]) => each !== 'A')) return unknown('a template computes the answer');
  return addresses(
    cluster,
    records.flatMap((record) => record.slice(1)),
    'from a template',
  );
};

const forward: Plugin = ({ name }, directive) => {
  if (linesOf(directive, 'except').some(({ args }) => args.some((zone) => isWithin(name, normalName(zone)))))
    return undefined;
  const targets = directive.args.slice(1, 16);
  const upstreams = targets.map((target) => {
    const bare = target.replace(/^[a-z]+:\/\//, '');
    const [, host = bare, port] = isIp(bare) ? [] : (/^\[?(.*?)\]?:(\d+)$/.exec(bare) ?? []);
    return { address: target.startsWith('/') ? undefined : host, port: port ? Number(port) : undefined };
  });
  const unseen = upstreams.find(({ address }) => address !== undefined && !isIp(address) && !hasPlaceholder(address));
  if (unseen) return unknown(`it forwards to ${unseen.address}, which is no address`);
  return { kind: 'forward', name, upstreams, how: [`forwarded to ${targets.join(', ')}`] };
};

const unmodelled: Plugin = (_, { name }) => unknown(`the plugin ${name} may answer, and is not modelled`);

interface Row {
  readonly name: string;
  readonly plugin: Plugin;
  /** Which of its arguments are zones. With none, it serves the zone of its server block. */
  readonly zones: (args: readonly string[]) => readonly string[];
}

const from = (start: number) => (args: readonly string[]) => args.slice(start);
const unmodelledRows = (zones: Row['zones'], ...names: string[]): Row[] =>
  names.map((name) => ({ name, zones, plugin: unmodelled }));

/** CoreDNS runs plugins in this fixed order, whatever their order in the Corefile. */
const CHAIN: readonly Row[] = [
  ...unmodelledRows(() => [], 'view'),
  ...unmodelledRows(from(0), 'acl'),
  { name: 'template', plugin: template, zones: from(2) },
  { name: 'hosts', plugin: hosts, zones: from(1) },
  ...unmodelledRows((args) => args.map((arg) => arg.split(':')[0] ?? ''), 'route53', 'clouddns'),
  ...unmodelledRows(from(0), 'k8s_external', 'k8s_gateway', 'multicluster'),
  { name: 'kubernetes', plugin: kubernetes, zones: from(0) },
  { name: 'file', plugin: file, zones: from(1) },
  ...unmodelledRows(from(0), 'auto', 'secondary', 'etcd'),
  { name: 'forward', plugin: forward, zones: (args) => args.slice(0, 1) },
  ...unmodelledRows((args) => args.slice(0, 1), 'grpc'),
];

const pluginsOf = memoize(({ plugins }: ServerBlock) => indexBy(plugins, ({ name }) => name));

/** The rows that a server block uses, each with its directives and their zones. */
const chainOf = memoize((server: ServerBlock) =>
  CHAIN.map((row) => ({
    row,
    directives: (pluginsOf(server).get(row.name) ?? []).map((directive) => {
      const stated = row.zones(directive.args).map(normalName);
      return { directive, zones: (stated.length > 0 ? stated : [server.zone]).sort((a, b) => b.length - a.length) };
    }),
  })).filter(({ directives }) => directives.length > 0),
);

const zoneOf = (zones: readonly string[], name: string): string | undefined =>
  zones.find((zone) => isWithin(name, zone));

function runChain(query: Query): Answer {
  const { server, name } = query;
  for (const { row, directives } of chainOf(server)) {
    // Zone files compete by the longest zone; all other plugins take turns as they are written.
    const lengthOf = ({ zones }: (typeof directives)[number]): number => zoneOf(zones, name)?.length ?? -1;
    for (const { directive, zones } of row.name === 'file' ? best(directives, lengthOf) : directives) {
      const zone = zoneOf(zones, name);
      const given = zone !== undefined && row.plugin(query, directive, zone);
      if (given) return given;
    }
  }
  return none(`no plugin answers for ${name}`);
}

const longestZoneFirst = memoize((servers: readonly ServerBlock[]) =>
  servers.toSorted((a, b) => b.zone.length - a.zone.length),
);

export function answer(cluster: Cluster, { corefile, files, port, note }: Resolver, asked: string): Answer {
  if ('problem' in corefile) {
    const { problem, reason } = corefile;
    return problem === 'refused'
      ? none(`CoreDNS refuses its Corefile: ${reason}`)
      : unknown(`its Corefile cannot be read: ${reason}`);
  }
  const listening = note ? 53 : port;
  const server = longestZoneFirst(corefile.servers).find(
    (each) => each.port === listening && isWithin(asked, each.zone),
  );
  if (!server) return none(`no server block on port ${port} covers ${asked}`);
  const rewrites = pluginsOf(server).get('rewrite');
  const name = rewrites ? rewrite(rewrites, asked) : asked;
  if (typeof name !== 'string') return unknown(`we cannot follow "rewrite ${name.args.join(' ').slice(0, 80)}"`);
  const given = runChain({ cluster, files, server, name });
  if (name === asked) return given;
  return { ...given, how: [`rewritten to ${name}`, ...given.how], ...(given.kind === 'none' && { meant: true }) };
}
