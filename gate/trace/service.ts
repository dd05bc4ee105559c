/** The service step: from the address dialled to the backends that may get the connection. */
import { textsAt } from '../../model/json';
import type { Cluster } from '../cluster';
import { addressSetOf } from '../cluster/address-sets';
import { cached, indexBy, listed, memoize } from '../cluster/collections';
import type { Frontend } from '../cluster/frontends';
import { setHolds } from '../cluster/ip-blocks';
import { type Family, inRanges, scopeOf } from '../cluster/ip';
import { backendLocation, describeLocation, isOutside, type Location, rangesOf } from '../cluster/locations';
import { declaredPorts, type Pod, podsMatching, portNumber } from '../cluster/pods';
import { describeSelector, type Selector, selects } from '../cluster/selectors';
import {
  backendsOf,
  describePorts,
  outerIps,
  podPort,
  portOf,
  selectedPods,
  type Service,
  type ServicePort,
  STOCK_DNS_POD,
} from '../cluster/services';
import { unrenderedProducer } from '../cluster/coverage';
import type { Explanation } from '../explain';
import { type Context, locationKey } from './context';
import { blocked, type Judgement, pass, unknown } from './hop';

export interface Target {
  readonly location: Location;
  readonly port: number;
  /** The pods that it stands for, which nothing tells apart. Absent, it stands for itself alone. */
  readonly replicas?: readonly Pod[];
}

export interface Translation {
  /** Absent where an address is dialled directly and there is nothing to say. */
  readonly hop?: Judgement;
  readonly targets: readonly Target[];
}

const stop = (hop: Judgement): Translation => ({ hop, targets: [] });

function whyNoBackends(cluster: Cluster, service: Service, subset: Selector): Judgement {
  const { title, namespace, stored } = service;
  const selector = [...service.selector, ...subset];
  const source = stored && { origin: stored.origin, field: ['spec', 'selector'] };
  const [idle] = selectedPods(cluster, service).filter(({ labels }) => selects(subset, labels));
  if (idle) {
    const state = idle.state === 'unready' ? 'is not ready' : 'runs no pod';
    return blocked('service', `${title} has no ready backend: ${idle.title} ${state}`, { source });
  }
  const message =
    service.selector.length > 0
      ? `${title} selects ${describeSelector(selector)}, which no pod in ${namespace} matches`
      : `${title} has no selector, and no Endpoints or EndpointSlice lists an address for this port`;
  const unseen = unrenderedProducer(
    cluster,
    namespace,
    selector.flatMap(({ values }) => values),
  );
  if (unseen) return unknown('service', `${message}; ${unseen} may bring it`, { source });
  const symbolic = podsMatching(cluster, namespace, []).some(({ labels }) => selects(selector, labels) === 'unknown');
  return (symbolic ? unknown : blocked)('service', symbolic ? `${message} for certain` : message, { source });
}

interface Dialled {
  readonly port: number;
  readonly protocol: string;
  readonly family?: Family;
  /** Narrows the backends, as an Istio DestinationRule does. */
  readonly subset?: Selector;
}

/** Of backends that nothing tells apart, the first stands for all. */
function distinctTargets(context: Context, found: readonly Target[]): readonly Target[] {
  if (found.length < 2) return found;
  const alike = indexBy(found, ({ location, port }) => `${locationKey(context, location)} ${port}`);
  return [...alike.values()].flatMap((group) =>
    group.slice(0, 1).map((first) => ({ ...first, replicas: group.flatMap(({ location }) => location.pod ?? []) })),
  );
}

function findTargets(
  context: Context,
  service: Service,
  { port, protocol, family, subset = [] }: Dialled,
): Translation {
  const { cluster, needs } = context;
  const source = service.stored && { origin: service.stored.origin, field: ['spec', 'ports'] };
  const entry = portOf(service, port, protocol);
  if (!entry) {
    if (service.ports.some((each) => Number.isNaN(each.port))) {
      return stop(unknown('service', `${service.title} has a port whose number is not known`, { source }));
    }
    const front = service.ports.find(({ target, protocol: its }) => target === port && its === protocol);
    const fix = front && `dial ${front.port}: ${port} is the pod's port`;
    const message = `${service.title} has no port ${port}/${protocol}; it offers ${describePorts(service)}`;
    return stop(blocked('service', message, { source, ...(fix && { fix }) }));
  }

  const every = backendsOf(cluster, service, entry, family);
  const backends = subset.length > 0 ? every.filter(({ pod }) => selects(subset, pod?.labels ?? {})) : every;
  if (backends.length === 0) return stop(whyNoBackends(cluster, service, subset));
  const found: Target[] = [];
  for (const each of backends) if (each.port) found.push({ location: backendLocation(cluster, each), port: each.port });
  const targets = distinctTargets(context, found);
  const lacking = backends.find((each) => !each.port);
  if (lacking && (needs === 'every' || targets.length === 0)) {
    const message = `${service.title} leads to the port named "${entry.target}", which ${describeLocation(lacking)} lacks`;
    return stop(blocked('service', message, { source }));
  }
  return { hop: { step: 'service', outcome: 'pass', explain: explainTargets(service, entry, found) }, targets };
}

function explainTargets(
  { title }: Service,
  { port, protocol }: ServicePort,
  found: readonly Target[],
): () => Explanation {
  return () => {
    const ends = found.map(({ location, port: to }) => `${describeLocation(location)} port ${to}`);
    const assumed = found.some(({ location }) => location.pod === STOCK_DNS_POD);
    return {
      message: `${title} port ${port}/${protocol} leads to ${listed(ends, 3)}`,
      notes: assumed ? ['cluster DNS is not in the input, so the stock one is assumed'] : [],
    };
  };
}

/** By address family, and then by the Service's port, or by a key for what is more than that. */
const translations = memoize<Context, Record<Family | 'any', Map<ServicePort | string, Translation>>>(() => ({
  any: new Map(),
  ipv4: new Map(),
  ipv6: new Map(),
}));

/** The backends of a Service port. */
export function translate(context: Context, service: Service, dialled: Dialled): Translation {
  const { port, protocol, family = 'any', subset } = dialled;
  const key =
    (!subset && portOf(service, port, protocol)) ||
    `${service.title} ${port} ${protocol} ${subset && describeSelector(subset)}`;
  return cached(translations(context)[family], key, () => findTargets(context, service, dialled));
}

/** How a client that is no pod enters a Service. `balanced` says that it dials the load balancer, at whatever address. */
export function admittedFromOutside(
  cluster: Cluster,
  from: Location,
  frontend: Frontend,
  balanced = false,
): { readonly frontend?: Frontend; readonly hop?: Judgement } {
  const { service, location } = frontend;
  if (location.node || isOutside(cluster, from) !== true || from.apiServer) return { frontend };
  if (!balanced && !outerIps(service).includes(location.ip ?? ''))
    return {
      frontend,
      hop: pass(
        'service',
        `${describeLocation(from)} is taken to have a route to ${service.title} that keeps its address`,
      ),
    };
  const entered = { ...frontend, masked: service.spec.externalTrafficPolicy !== 'Local' };
  const ranges = textsAt(service.spec, 'loadBalancerSourceRanges');
  const admitted = ranges.length === 0 || setHolds(cluster, addressSetOf(ranges.map((each) => each.trim())), from);
  if (admitted === true) return { frontend: entered };
  const source = service.stored && { origin: service.stored.origin, field: ['spec', 'loadBalancerSourceRanges'] };
  const message = `the load balancer of ${service.title} admits only ${listed(ranges)}`;
  return { frontend: entered, hop: (admitted ? unknown : blocked)('service', message, { source }) };
}

/** An address that is dialled as it stands: a pod's, or one outside the cluster. */
export function direct(cluster: Cluster, location: Location, port: number, protocol: string): Translation {
  const { ip = '', pod, via } = location;
  const entry = via && portOf(via, port, protocol);
  if (via && entry && pod) {
    const listening = podPort(pod, entry);
    const declared = declaredPorts(pod, protocol).some(({ containerPort }) => portNumber(containerPort) === port);
    if (listening !== undefined && listening !== port && !declared) {
      const message = `${via.title} is headless, so nothing translates port ${port} to the pod's ${listening}`;
      return stop(blocked('service', message, { source: via.stored, fix: `dial ${listening}` }));
    }
  }
  if (pod) return { targets: [{ location, port }] };
  if (scopeOf(ip) === 'loopback')
    return stop(unknown('service', `${ip} is the client's own pod; the connection never leaves it`));

  const ranges = rangesOf(cluster);
  if (inRanges(ip, ranges.services)) {
    const message = `${ip} is in the Service range, but no Service in the input has it`;
    const complete = cluster.all('Service').some(({ origin }) => origin.live);
    return stop((complete ? blocked : unknown)('service', message));
  }
  // On EKS, pods share their range with everything else in the VPC.
  if (inRanges(ip, ranges.pods) && cluster.facts.kind !== 'eks') {
    return stop(unknown('service', `${ip} is in the pod range, but no pod in the input has it`));
  }
  return { targets: [{ location, port }] };
}
