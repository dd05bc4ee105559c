/** The dns step: from what a pod dials to addresses. */
import { CLUSTER_DNS } from '../../model/endpoint';
import { objectsAt, textAt, textsAt } from '../../model/json';
import { type ObjectName, qualified } from '../../model/objects';
import { hasPlaceholder } from '../../model/symbols';
import type { Cluster } from '../cluster';
import { append, cached, listed, mapped, memoize } from '../cluster/collections';
import { isIp, scopeOf } from '../cluster/ip';
import { describeLocation, type Location, locationsAt, podLocation, serviceLocation } from '../cluster/locations';
import { onHostNetwork, type Pod, portNumber } from '../cluster/pods';
import { isClusterDns, serviceNamed } from '../cluster/services';
import { unrenderedInstaller } from '../cluster/coverage';
import type { Truth } from '../cluster/truth';
import { type Answer, answer } from '../dns/answer';
import { normalName } from '../dns/corefile';
import { clusterDomain, type Resolver, resolverOf } from '../dns/resolver';
import { nodeCacheOf } from '../dns/node-cache';
import type { Context } from './context';
import { blocked, decidingHop, type Judgement, pass, unknown } from './hop';
import { decisive, pathsTo } from './paths';

export interface Lookup {
  readonly hops: readonly Judgement[];
  /** Empty where the lookup fails, or cannot be followed. */
  readonly locations: readonly Location[];
}

/** The node's own resolver, at an address that we cannot know. */
const NODE_RESOLVER: Location = {};
/** What an outside resolver answers. */
const OUTSIDE: Location = {};
const MOST_REFERRALS = 8;

const failed = (hop: Judgement): Lookup => ({ hops: [hop], locations: [] });

/** Where the kubelet points pods that use cluster DNS. */
const usualNameservers = memoize((cluster: Cluster): readonly Location[] => {
  const service = serviceNamed(cluster, CLUSTER_DNS);
  if (!service) return [NODE_RESOLVER];
  const cache = nodeCacheOf(cluster);
  return [cache?.ips[0] && !cache.holdsService ? { ip: cache.ips[0] } : serviceLocation(service)];
});

function nameserversOf(cluster: Cluster, pod: Pod): readonly Location[] {
  const policy = pod.spec.dnsPolicy ?? 'ClusterFirst';
  if (policy === 'None')
    return textsAt(pod.spec, 'dnsConfig', 'nameservers').flatMap((each) => locationsAt(cluster, each));
  const inherits = policy === 'Default' || (policy === 'ClusterFirst' && onHostNetwork(pod));
  return inherits ? [NODE_RESOLVER] : usualNameservers(cluster);
}

/** A pod's `resolv.conf`. */
interface SearchPath {
  readonly suffixes: readonly string[];
  readonly ndots: number;
}

const clusterPaths = memoize<Cluster, Map<string, SearchPath>>(() => new Map());
const NO_PATH: SearchPath = { suffixes: [], ndots: 1 };

function clusterPath(cluster: Cluster, namespace: string): SearchPath {
  return cached(clusterPaths(cluster), namespace, () => {
    const domain = clusterDomain(cluster);
    return { suffixes: [`${namespace.toLowerCase()}.svc.${domain}`, `svc.${domain}`, domain], ndots: 5 };
  });
}

function searchPathOf(cluster: Cluster, pod: Pod): SearchPath {
  const { dnsPolicy, dnsConfig } = pod.spec;
  const own = dnsPolicy === 'None' || nameserversOf(cluster, pod)[0] === NODE_RESOLVER;
  const given = own ? NO_PATH : clusterPath(cluster, pod.namespace);
  if (!dnsConfig) return given;
  const option = objectsAt(dnsConfig, 'options').findLast(({ name }) => name === 'ndots');
  return {
    suffixes: [...given.suffixes, ...textsAt(dnsConfig, 'searches').slice(0, 32).map(normalName)],
    ndots: portNumber(option?.value) ?? given.ndots,
  };
}

/** The names that a pod's resolver library tries, in order. */
function candidates(cluster: Cluster, pod: Pod, host: string): string[] {
  if (host.endsWith('.')) return [host.slice(0, -1)];
  const { suffixes, ndots } = searchPathOf(cluster, pod);
  const names = mapped(suffixes, (suffix) => `${host}.${suffix}`);
  if (host.split('.').length > ndots) names.unshift(host);
  else names.push(host);
  return names;
}

interface Contact {
  readonly location: Location;
  readonly port: number;
  readonly hop: Judgement;
  readonly resolver: Resolver;
  /** The same query for one name. A DNS rule of Cilium's lets only some names through. */
  readonly askFor: (name: string) => Judgement;
}

/** A query is a UDP flow like any other. */
function query(context: Context, from: Pod, location: Location, port: number, name?: string): Contact {
  const dial = { from: podLocation(from), port, protocol: 'UDP', host: '', query: name };
  const { hops, stops } = decisive(context, pathsTo(context, dial, location));
  const stop = stops[0];
  const cause = decidingHop(hops);
  const explain: Judgement['explain'] = () => {
    const taker =
      stop?.location.pod && stop.location.pod === nodeCacheOf(context.cluster)?.pod ? stop.location : location;
    const what = `the query to ${location === NODE_RESOLVER ? "the node's resolver" : describeLocation(taker)}`;
    const notes = hops.flatMap((hop) => hop.explain().notes ?? []);
    if (cause) {
      const [fate, explained] = [cause.outcome === 'blocked' ? 'is blocked' : 'cannot be judged', cause.explain()];
      return { ...explained, notes, message: `${what} ${fate} at ${cause.step}: ${explained.message}` };
    }
    const allowed = hops.filter(({ step }) => step !== 'service').map((hop) => hop.explain().message);
    return { notes, message: `${what} gets through: ${allowed.join('; ')}` };
  };
  const hop: Judgement = { step: 'dns', outcome: cause?.outcome ?? 'pass', explain };
  return {
    location,
    port,
    hop,
    resolver: resolverOf(context.cluster, location, stop?.location.pod, stop?.port ?? port),
    askFor: (asked) => (context.network.readsQueries ? query(context, from, location, port, asked).hop : hop),
  };
}

/** Flows mostly come client by client, so the queries of the latest few pods are all that is worth keeping. */
const MOST_CONTACTS = 64;
const contacts = new WeakMap<Context, Map<Pod, Contact[]>>();

const isSame = (a: Location, b: Location): boolean =>
  a === b || (a.service === b.service && a.pod === b.pod && describeLocation(a) === describeLocation(b));

function contactWith(context: Context, from: Pod, location: Location, port: number): Contact {
  let recent = contacts.get(context);
  const known = recent?.get(from)?.find((each) => each.port === port && isSame(each.location, location));
  if (known) return known;
  const made = query(context, from, location, port);
  if (!recent || recent.size >= MOST_CONTACTS) contacts.set(context, (recent = new Map()));
  append(recent, from, made);
  return made;
}

/** Of several nameservers, the first that can be reached answers. */
function contact(context: Context, from: Pod, nameservers: readonly Location[], port = 53): Contact | undefined {
  let first: Contact | undefined;
  for (const location of nameservers) {
    const tried = contactWith(context, from, location, port);
    if (tried.hop.outcome !== 'blocked') return tried;
    first ??= tried;
  }
  return first;
}

const namespacesOf = memoize(
  (cluster: Cluster) =>
    new Set(cluster.objects.map(({ kind, name, namespace }) => (kind === 'Namespace' ? name : namespace))),
);

/** Endings that mean a domain more likely than a namespace. */
const TOP_LEVEL =
  /^([a-z]{2}|com|net|org|edu|gov|info|biz|dev|app|cloud|xyz|tech|online|site|test|example|internal|corp|lan)$/;

/** Whether a name only has a meaning inside the cluster, so that no outside resolver knows it. */
function isClusterName(cluster: Cluster, name: string): Truth {
  const labels = name.split('.');
  const last = labels.at(-1) ?? '';
  if (labels.length === 1 || last === 'svc' || name.endsWith(`.${clusterDomain(cluster)}`)) return true;
  if (namespacesOf(cluster).has(last)) return labels.length === 2 || !TOP_LEVEL.test(last);
  return labels.length === 2 && !TOP_LEVEL.test(last) && 'unknown';
}

type Final = Exclude<Answer, { kind: 'alias' | 'forward' }>;

/** Follows aliases and forwarders to the end. `how` gathers what each resolver did. */
function resolve(
  context: Context,
  resolver: Resolver,
  name: string,
  how: readonly string[] = [],
  left = MOST_REFERRALS,
): Final {
  const { cluster } = context;
  const given = answer(cluster, resolver, name);
  const steps = how.length > 0 ? how.concat(given.how) : given.how;
  if (given.kind !== 'alias' && given.kind !== 'forward') return steps === given.how ? given : { ...given, how: steps };
  if (left === 0) return { kind: 'none', how: [`${name} is passed on in a loop`] };
  if (given.kind === 'alias') return resolve(context, resolver, given.name, steps, left - 1);

  const { pod, service } = resolver;
  const inherited = pod && !(service && isClusterDns(service)) ? nameserversOf(cluster, pod) : [];
  const upstreams = given.upstreams.flatMap(({ address }) => (address ? locationsAt(cluster, address) : inherited));
  const next =
    pod &&
    contact(
      context,
      pod,
      upstreams.filter((location) => location !== NODE_RESOLVER),
      given.upstreams[0]?.port,
    );
  if (next?.hop.outcome === 'blocked') return { kind: 'none', how: [...steps, next.hop.explain().message] };
  if (next?.hop.outcome === 'unknown') return { kind: 'unknown', how: [...steps, next.hop.explain().message] };
  if (next && (next.resolver.pod ?? next.resolver.service))
    return resolve(context, next.resolver, given.name, steps, left - 1);
  const internal = isClusterName(cluster, given.name);
  if (internal === 'unknown')
    return { kind: 'unknown', how: [`${given.name} names no namespace in the input, and no usual domain`] };
  if (internal) {
    const [upstream] = upstreams;
    const unseen = upstream?.ip && scopeOf(upstream.ip) !== 'unicast';
    const end = unseen ? `${upstream.ip} is not in the input` : `no resolver outside the cluster knows ${given.name}`;
    return { kind: unseen ? 'unknown' : 'none', how: [...steps, end] };
  }
  return { kind: 'found', locations: [OUTSIDE], how: steps };
}

/** An outside resolver may or may not know a name, so the search goes on past it. */
const endsSearch = (final: Final): boolean =>
  final.kind === 'unknown' || (final.kind === 'found' && final.locations[0] !== OUTSIDE);

function search(context: Context, from: Pod, resolver: Resolver, host: string): Lookup & { readonly name?: string } {
  const tried: { name: string; final: Final }[] = [];
  for (const name of candidates(context.cluster, from, host)) {
    const final = resolve(context, resolver, name);
    tried.push({ name, final });
    if (endsSearch(final)) break;
  }
  const hit = tried.findLast(({ final }) => final.kind !== 'none');
  const details = { source: resolver.source, notes: resolver.note ? [resolver.note] : undefined };
  if (hit?.final.kind === 'found') {
    const { locations, how } = hit.final;
    const { name } = hit;
    const message = (): string =>
      `${name} is ${listed(locations.map(describeLocation), 3)}${how.length > 0 ? ` (${how.join('; ')})` : ''}`;
    const named = mapped(locations, (each) => (each.pod || each.service ? each : { ...each, name }));
    return { name, hops: [pass('dns', message, details)], locations: named };
  }
  if (hit) return failed(unknown('dns', `${host} cannot be resolved here: ${hit.final.how.join('; ')}`, details));
  const meant =
    tried.find(({ final }) => final.kind === 'none' && final.meant) ??
    tried.find(({ name }) => name === host) ??
    tried[0];
  return failed(
    blocked('dns', `${resolver.title} has no address for ${host}: ${meant?.final.how.join('; ')}`, details),
  );
}

/** `asked` is the Service of the resolver, where the pod's own settings do not decide. */
export function lookUp(context: Context, from: Pod, host: string, asked?: ObjectName): Lookup {
  const { cluster } = context;
  const alias = objectsAt(from.spec, 'hostAliases').find((each) => textsAt(each, 'hostnames').includes(host));
  const address = alias ? (textAt(alias, 'ip') ?? '') : host === 'localhost' ? '127.0.0.1' : host;
  if (alias || isIp(address) || hasPlaceholder(address)) {
    const locations = locationsAt(cluster, address);
    if (locations.length === 0) return failed(unknown('dns', `${address} stands for nothing in the input`));
    return {
      locations,
      hops:
        address === host
          ? []
          : [pass('dns', `the pod's hosts file says that ${host} is ${listed(locations.map(describeLocation))}`)],
    };
  }

  const service = asked && serviceNamed(cluster, asked);
  if (asked && !service) {
    const judge = unrenderedInstaller(cluster, asked.namespace) ? unknown : blocked;
    return failed(judge('dns', `the resolver, Service ${qualified(asked)}, is not in the input`));
  }
  const reached = contact(context, from, service ? [serviceLocation(service)] : nameserversOf(cluster, from));
  if (!reached)
    return failed(unknown('dns', `${from.title} has dnsPolicy None, and no nameserver whose address is known`));
  if (reached.hop.outcome === 'blocked') return failed(reached.hop);
  const found = search(context, from, reached.resolver, host);
  // What a resolver that the input lacks would say proves nothing.
  if (reached.hop.outcome === 'unknown' && !reached.resolver.pod) return failed(reached.hop);
  return {
    locations: found.locations,
    hops: [found.name ? reached.askFor(found.name) : reached.hop].concat(found.hops),
  };
}
