/** The Gateway API: what the pods of a Gateway do with a connection, by its listeners and the routes attached to them. */
import { numberAt, objectsAt, textAt } from '../../model/json';
import { qualified } from '../../model/objects';
import type { Cluster, Stored } from '../cluster';
import { best, distinctBy, indexBy, listed, memoize } from '../cluster/collections';
import { unrenderedInstaller } from '../cluster/coverage';
import {
  type ApiListener,
  type ApiReference,
  type ApiRoute,
  apiRoutes,
  attachmentOf,
  isGranted,
  listenersFor,
  listenersOf,
} from '../cluster/gateway-api';
import { coversHost, narrowness, patternsFor, routes as istioRoutes } from '../cluster/istio';
import { API_GATEWAY, GATEWAY_NAME_LABEL } from '../cluster/managed-gateways';
import { type Pod, pods } from '../cluster/pods';
import { portsBehind, type Service } from '../cluster/services';
import { all, type Truth } from '../cluster/truth';
import { blocked, pass, unknown } from '../trace/hop';
import type { Arrival, Entrance, Forward, RouteDialect } from '../trace/route';
import { exampleHost, namesTheGateway, toBackend } from './forwarding';

/** Envoy Gateway runs the pods in its own namespace, and says in labels whose they are. */
const ENVOY_NAME = 'gateway.envoyproxy.io/owning-gateway-name';
const ENVOY_NAMESPACE = 'gateway.envoyproxy.io/owning-gateway-namespace';

function gatewayOf(cluster: Cluster, { namespace, labels }: Pod): Stored | undefined {
  const name = labels[ENVOY_NAME] ?? labels[GATEWAY_NAME_LABEL];
  return name === undefined
    ? undefined
    : cluster.get(API_GATEWAY, { namespace: labels[ENVOY_NAMESPACE] ?? namespace, name });
}

/** One route on one listener, for one of its host patterns. */
interface Attached {
  readonly route: ApiRoute;
  readonly listener: ApiListener;
  readonly host: string;
  readonly certain: Truth;
}

const attachments = memoize((cluster: Cluster): Attached[] =>
  apiRoutes(cluster).flatMap((route) =>
    route.parents.flatMap((parent) =>
      listenersFor(cluster, route, parent).flatMap((listener) => {
        const certain = all(Object.values(attachmentOf(cluster, route, parent, listener)));
        return (route.hostnames.length > 0 ? route.hostnames : ['*']).map((host) => ({
          route,
          listener,
          host,
          certain,
        }));
      }),
    ),
  ),
);

const byHost = memoize((cluster: Cluster) =>
  indexBy(attachments(cluster), ({ listener, host }) => `${listener.gateway.title} ${host}`),
);

/** A mirror gets a copy whose fate does not matter, and a weight of zero gets nothing. */
function backendsOf({ object, backends }: ApiRoute): ApiReference[] {
  return backends.filter(({ field }) => !field.includes('requestMirror') && numberAt(object, ...field, 'weight') !== 0);
}

function forwardsOf(cluster: Cluster, { route, listener, certain }: Attached, host: string): Forward[] {
  const sends = `${listener.gateway.title} port ${listener.port} and ${route.title} send ${host} to`;
  const at = (field: ApiReference['field']): { origin: Stored['origin']; field: typeof field } => ({
    origin: route.origin,
    field,
  });
  if (certain !== true)
    return [
      {
        hop: unknown('route', `whether ${listener.gateway.title} accepts ${route.title} is not known`, {
          source: at(['spec', 'parentRefs']),
        }),
      },
    ];
  const backends = distinctBy(backendsOf(route), (backend) => `${backend.kind} ${qualified(backend)} ${backend.port}`);
  if (backends.length === 0) {
    const filters = objectsAt(route.object, 'spec', 'rules').flatMap((rule) => objectsAt(rule, 'filters'));
    const answers = filters.some((filter) =>
      ['RequestRedirect', 'ExtensionRef'].includes(textAt(filter, 'type') ?? ''),
    );
    return [
      {
        hop: answers
          ? pass('route', `${route.title} answers ${host} at the gateway itself`)
          : blocked('route', `${route.title} has no backend for ${host}`, { source: route }),
      },
    ];
  }
  const byUrl = listener.protocol.startsWith('HTTP');
  return backends.map((backend) => {
    const [what, source] = [`${sends} ${backend.kind} ${qualified(backend)}`, at(backend.field)];
    if (backend.kind !== 'Service')
      return { byUrl, hop: unknown('route', `${what}, whose kind is not modelled`, { source }) };
    if (isGranted(cluster, route, backend)) return { byUrl, ...toBackend(cluster, sends, backend, source) };
    const judge = unrenderedInstaller(cluster, backend.namespace) ? unknown : blocked;
    return {
      byUrl,
      hop: judge('route', `${what}, and no ReferenceGrant in ${backend.namespace} allows that`, { source }),
    };
  });
}

function miss(cluster: Cluster, gateway: Stored, message: string): Forward[] {
  const bound = istioRoutes(cluster).find((each) => each.gateway === qualified(gateway))?.owner.title;
  const sets = cluster.kinds.some((kind) => kind.includes('ListenerSet.')) ? 'a ListenerSet' : undefined;
  const other = bound ?? sets ?? unrenderedInstaller(cluster, gateway.namespace);
  return [
    {
      hop: other
        ? unknown('route', `${message}, but ${other} may route it`, { source: gateway })
        : blocked('route', message, { source: gateway }),
    },
  ];
}

function route(cluster: Cluster, { pod, port, servicePort, host }: Arrival): Forward[] | undefined {
  const gateway = gatewayOf(cluster, pod);
  if (!gateway) {
    const name = pod.labels[GATEWAY_NAME_LABEL];
    return name === undefined
      ? undefined
      : [{ hop: unknown('route', `${pod.title} serves Gateway ${name}, which is not in the input`) }];
  }
  const listening = listenersOf(gateway).filter(
    (each) =>
      each.protocol !== 'UDP' &&
      (servicePort === undefined
        ? portsBehind(cluster, pod, each.port ?? 0).includes(port)
        : each.port === servicePort),
  );
  // The proxy's other ports serve its own health and metrics.
  if (listening.length === 0) return undefined;
  const accepting = best(
    listening.filter(({ hostname }) => coversHost(hostname, host)),
    ({ hostname }) => narrowness(hostname),
  );
  const candidates = patternsFor(host).flatMap((pattern) => byHost(cluster).get(`${gateway.title} ${pattern}`) ?? []);
  const taken = best(
    candidates.filter(({ listener }) => accepting.includes(listener)),
    (each) => narrowness(each.host),
  );
  if (taken.length > 0)
    return distinctBy(taken, (each) => each.route.title).flatMap((each) => forwardsOf(cluster, each, host));
  if (namesTheGateway(cluster, pod, host))
    return [{ hop: pass('route', `${gateway.title} answers ${host} itself; no route is for that name`) }];
  const dialled = servicePort ?? port;
  return accepting.length > 0
    ? miss(cluster, gateway, `no route that ${gateway.title} accepts on port ${dialled} is for ${host}`)
    : miss(
        cluster,
        gateway,
        `no listener of ${gateway.title} on port ${dialled} accepts ${host}; they accept ${listed(listening.map(({ hostname }) => hostname))}`,
      );
}

const byService = memoize((cluster: Cluster) =>
  indexBy(attachments(cluster), (each) => backendsOf(each.route).map(qualified)),
);

const podsByGateway = memoize((cluster: Cluster) =>
  indexBy(pods(cluster), (pod) => (pod.state !== 'stopped' && gatewayOf(cluster, pod)?.title) || []),
);

function entrances(cluster: Cluster, service: Service): Entrance[] {
  return (byService(cluster).get(qualified(service)) ?? []).flatMap(({ listener, host: pattern }) => {
    const host = exampleHost(coversHost(listener.hostname, pattern) ? pattern : listener.hostname);
    return (podsByGateway(cluster).get(listener.gateway.title) ?? []).flatMap((pod) =>
      portsBehind(cluster, pod, listener.port ?? 0).map((port) => ({ pod, port, host })),
    );
  });
}

const KINDS = ['Gateway', 'GatewayClass', 'HTTPRoute', 'GRPCRoute', 'TLSRoute', 'TCPRoute', 'ReferenceGrant'];

export const gatewayApi: RouteDialect = {
  reads: KINDS.map((kind) => `${kind}.gateway.networking.k8s.io`),
  route,
  entrances,
};
