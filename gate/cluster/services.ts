import { CLUSTER_DNS } from '../../model/endpoint';
import { at, type JsonObject, objectAt, objectsAt, textAt, textsAt } from '../../model/json';
import { type ObjectName, qualified } from '../../model/objects';
import { best, cached, indexBy, listed, mapped, memoize } from './collections';
import type { Cluster, Stored } from './index';
import { addressIn, type Family, familyOf, isIp, normalIp } from './ip';
import { managedGateways } from './managed-gateways';
import { syntheticPod, namedPort, type Pod, podsByIp, podsMatching, portNumber, protocolOf } from './pods';
import { labelSelector, mapSelector, type Selector, selectorIndex, selects } from './selectors';

export interface ServicePort {
  readonly name: string;
  readonly port: number;
  readonly protocol: string;
  readonly target: number | string;
  readonly nodePort?: number;
  readonly appProtocol?: string;
}

export interface Service extends ObjectName {
  readonly title: string;
  readonly spec: JsonObject;
  readonly ports: readonly ServicePort[];
  /** Empty for a Service whose Endpoints are kept by hand. */
  readonly selector: Selector;
  /** Empty until the cluster assigns them. */
  readonly ips: readonly string[];
  readonly headless: boolean;
  /** Absent for a Service that the input only implies: cluster DNS's, the API server's or a Gateway's. */
  readonly stored?: Stored;
}

function toService(cluster: Cluster, { namespace, name }: ObjectName, spec: JsonObject, stored?: Stored): Service {
  const ports = mapped(objectsAt(spec, 'ports'), (entry) => {
    const port = portNumber(entry.port) ?? NaN;
    const target = (portNumber(entry.targetPort) ?? textAt(entry, 'targetPort')) || port;
    const nodePort = portNumber(entry.nodePort);
    return {
      name: textAt(entry, 'name') ?? '',
      port,
      protocol: protocolOf(entry),
      target,
      nodePort,
      appProtocol: textAt(entry, 'appProtocol'),
    };
  });
  const first = normalIp(textAt(spec, 'clusterIP') ?? '');
  const ips = spec.clusterIPs ? [...new Set([first, ...textsAt(spec, 'clusterIPs').map(normalIp)])] : [first];
  return {
    namespace,
    name,
    spec,
    ports,
    stored,
    title: `Service ${namespace}/${name}`,
    selector: mapSelector(cluster, spec.selector),
    ips: ips.filter(isIp),
    headless: ips.includes('None'),
  };
}

const STOCK_DNS_LABELS = { 'k8s-app': 'kube-dns' };
const STOCK_DNS_PORTS = [
  { name: 'dns', port: 53, containerPort: 53, protocol: 'UDP' },
  { name: 'dns-tcp', port: 53, containerPort: 53, protocol: 'TCP' },
];

/** Every cluster comes with DNS, so manifests do not bring it. */
export const STOCK_DNS_POD = syntheticPod(CLUSTER_DNS.namespace, STOCK_DNS_LABELS, {
  containers: [{ ports: STOCK_DNS_PORTS }],
});

export const API_SERVICE: ObjectName = { namespace: 'default', name: 'kubernetes' };

/** The ports on which the API server itself may listen, where no Endpoints say. */
function apiServerPorts({ facts: { kind, cni } }: Cluster): number[] {
  return kind === 'eks' || cni === 'aws-vpc-cni' ? [443] : kind === 'k3s' || kind === 'talos' ? [6443] : [6443, 443];
}

export const services = memoize((cluster: Cluster): ReadonlyMap<string, Service> => {
  const stock = [
    toService(cluster, CLUSTER_DNS, { selector: STOCK_DNS_LABELS, ports: STOCK_DNS_PORTS }),
    toService(cluster, API_SERVICE, { ports: [{ name: 'https', port: 443 }] }),
    ...managedGateways(cluster).map((gateway) => toService(cluster, gateway, gateway.serviceSpec)),
  ];
  const found = cluster.all('Service').map((each) => toService(cluster, each, objectAt(each.object, 'spec'), each));
  const byName = new Map<string, Service>();
  for (const service of stock.concat(found)) byName.set(qualified(service), service);
  return byName;
});

export function serviceNamed(cluster: Cluster, name: ObjectName): Service | undefined {
  return services(cluster).get(qualified(name));
}

export function isClusterDns(service: ObjectName): boolean {
  return service.name === CLUSTER_DNS.name && service.namespace === CLUSTER_DNS.namespace;
}

/** Its external and load balancer addresses. */
export function outerIps({ spec, stored }: Service): string[] {
  return [
    ...textsAt(spec, 'externalIPs'),
    ...objectsAt(stored?.object, 'status', 'loadBalancer', 'ingress').flatMap((each) => textAt(each, 'ip') ?? []),
  ].map(normalIp);
}

export const servicesByIp = memoize((cluster: Cluster) =>
  indexBy(services(cluster).values(), (service) => [...service.ips, ...outerIps(service)]),
);

export function portOf({ ports }: Service, port: number, protocol: string): ServicePort | undefined {
  return ports.find((each) => each.port === port && each.protocol === protocol);
}

const bySelector = memoize((cluster: Cluster) =>
  selectorIndex(
    [...services(cluster).values()].filter(({ selector }) => selector.length > 0),
    ({ selector }) => selector,
  ),
);

export function servicesSelecting(cluster: Cluster, { namespace, labels }: Pod): Service[] {
  return bySelector(cluster)(namespace, labels);
}

export function describePorts({ ports }: Service): string {
  return (
    listed(
      ports.map(({ port, protocol }) => `${port}/${protocol}`),
      8,
    ) || 'no ports'
  );
}

const selections = memoize<Cluster, Map<Service, readonly Pod[]>>(() => new Map());

/** The pods that a Service selects, in whatever state. */
export function selectedPods(cluster: Cluster, service: Service): readonly Pod[] {
  if (service.selector.length === 0) return [];
  return cached(selections(cluster), service, () => {
    const found = podsMatching(cluster, service.namespace, service.selector);
    const stock = found.length === 0 && isClusterDns(service) && selects(service.selector, STOCK_DNS_LABELS) === true;
    return stock ? [STOCK_DNS_POD] : found;
  });
}

export function podPort(pod: Pod, { target, protocol }: ServicePort): number | undefined {
  return typeof target === 'number' ? target : namedPort(pod, target, protocol);
}

/** The ports of a pod to which this port of its Services leads. Where none has it, the port is taken for the pod's own. */
export function portsBehind(cluster: Cluster, pod: Pod, servicePort: number): number[] {
  const entries = servicesSelecting(cluster, pod).flatMap(({ ports }) =>
    ports.filter(({ port }) => port === servicePort),
  );
  return entries.length > 0 ? entries.flatMap((entry) => podPort(pod, entry) ?? []) : [servicePort];
}

export interface Backend {
  readonly pod?: Pod;
  readonly ip?: string;
  readonly family?: Family;
  /** Undefined where the pod lacks the named target port, or no Service port was asked for. */
  readonly port?: number;
  readonly apiServer?: boolean;
}

const slices = memoize((cluster: Cluster) =>
  indexBy(cluster.all('EndpointSlice.discovery.k8s.io'), ({ object, namespace }) =>
    qualified({ namespace, name: textAt(object, 'metadata', 'labels', 'kubernetes.io/service-name') ?? '' }),
  ),
);

function listedBackends(cluster: Cluster, service: Service, port?: ServicePort): Backend[] {
  const groups = [
    ...objectsAt(cluster.get('Endpoints', service)?.object, 'subsets').map((subset) => ({
      ports: objectsAt(subset, 'ports'),
      ips: objectsAt(subset, 'addresses').flatMap((address) => textAt(address, 'ip') ?? []),
    })),
    ...(slices(cluster).get(qualified(service)) ?? []).map(({ object }) => ({
      ports: objectsAt(object, 'ports'),
      ips: objectsAt(object, 'endpoints')
        .filter((endpoint) => at(endpoint, 'conditions', 'ready') !== false)
        .flatMap((endpoint) => textsAt(endpoint, 'addresses').slice(0, 1)),
    })),
  ];
  return groups.flatMap(({ ports, ips }) => {
    const entry = ports.find((each) => (each.name ?? '') === port?.name && protocolOf(each) === port.protocol);
    if (port && !entry) return [];
    return ips.map(normalIp).map((ip) => ({ ip, pod: podsByIp(cluster).get(ip)?.[0], port: portNumber(entry?.port) }));
  });
}

function apiServerBackends(cluster: Cluster, service: Service, port?: ServicePort): Backend[] {
  const known = listedBackends(cluster, service, port);
  const ports = service.stored && typeof port?.target === 'number' ? [port.target] : apiServerPorts(cluster);
  const backends = known.length > 0 ? known : ports.map((each) => ({ port: each }));
  return backends.map((backend) => ({ ...backend, apiServer: true }));
}

const redirects = memoize((cluster: Cluster) =>
  indexBy(cluster.all('CiliumLocalRedirectPolicy.cilium.io'), ({ object }) => {
    const matcher = objectAt(object, 'spec', 'redirectFrontend', 'serviceMatcher');
    return qualified({ namespace: textAt(matcher, 'namespace'), name: textAt(matcher, 'serviceName') ?? '' });
  }),
);

/** The pods on the client's node to which Cilium sends a Service's traffic instead, as it does for a DNS cache. */
function redirectedPods(cluster: Cluster, service: Service): Pod[] {
  if (redirects(cluster).size === 0) return [];
  return (redirects(cluster).get(qualified(service)) ?? []).flatMap(({ object, namespace }) => {
    const selector = labelSelector(cluster, at(object, 'spec', 'redirectBackend', 'localEndpointSelector'));
    return podsMatching(cluster, namespace, selector);
  });
}

/** Where a Service sends connections. They stay in the address family in which they were dialled. */
export function backendsOf(
  cluster: Cluster,
  service: Service,
  port?: ServicePort,
  family = familyOf(service.ips[0]),
): Backend[] {
  if (service.selector.length === 0) {
    const backends = (qualified(service) === qualified(API_SERVICE) ? apiServerBackends : listedBackends)(
      cluster,
      service,
      port,
    );
    return best(backends, ({ ip }) => Number(familyOf(ip) === family));
  }
  const redirected = redirectedPods(cluster, service);
  const serving = (redirected.length > 0 ? redirected : selectedPods(cluster, service)).filter(
    ({ state }) => state === 'ready' || (state === 'unready' && service.spec.publishNotReadyAddresses === true),
  );
  return mapped(serving, (pod) => ({ pod, family, ip: addressIn(pod.ips, family), port: port && podPort(pod, port) }));
}
