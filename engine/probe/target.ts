/** The Service and the pods that a flow names, as the live cluster has them. */
import type { Cluster } from '../../gate/cluster';
import { namedPort, type Pod, podsByIp, podsMatching, portNumber } from '../../gate/cluster/pods';
import { equalTo } from '../../gate/cluster/selectors';
import { backendsOf, portOf, type Service, serviceNamed, servicesByIp } from '../../gate/cluster/services';
import { containersIn } from '../../gate/cluster/workloads';
import type { Address } from '../../model/endpoint';
import type { Flow } from '../../model/flow';
import { at, textAt } from '../../model/json';

export interface Target {
  /** The ClusterIP and some of the pods' addresses, which a client could dial without any lookup. */
  readonly addresses: readonly Address[];
  readonly pods: readonly Pod[];
  /** One of the pods is ready, and its readiness probe connects to the port. */
  readonly passesReadinessProbe: boolean;
}

const MOST_PODS = 3;

function serviceAt(cluster: Cluster, { from, to: { host } }: Flow): Service | undefined {
  const [, name, namespace = from.namespace] =
    /^([^.]+)(?:\.([^.]+)(?:\.svc(?:\..*)?)?)?$/.exec(host.toLowerCase()) ?? [];
  return servicesByIp(cluster).get(host)?.[0] ?? (name ? serviceNamed(cluster, { namespace, name }) : undefined);
}

function isProbedOn(pod: Pod, port: number): boolean {
  return containersIn(pod).some((container) =>
    ['tcpSocket', 'httpGet', 'grpc'].some((handler) => {
      const name = textAt(container, 'readinessProbe', handler, 'port') ?? '';
      return (portNumber(at(container, 'readinessProbe', handler, 'port')) ?? namedPort(pod, name, 'TCP')) === port;
    }),
  );
}

export function targetOf(cluster: Cluster, flow: Flow): Target {
  const { endpoint, to, protocol = 'TCP' } = flow;
  const service = endpoint ? serviceNamed(cluster, endpoint.service) : serviceAt(cluster, flow);
  const servicePort = service && portOf(service, (endpoint?.service ?? to).port, protocol);
  const candidates = endpoint
    ? podsMatching(cluster, endpoint.service.namespace, equalTo(endpoint.pods.selector)).map((pod) => ({
        pod,
        port: endpoint.pods.port,
      }))
    : service && servicePort
      ? backendsOf(cluster, service, servicePort)
      : (podsByIp(cluster).get(to.host) ?? []).map((pod) => ({ pod, port: to.port }));
  const backends = candidates
    .flatMap(({ pod, port }) => (pod?.ips[0] && port && pod.state === 'ready' ? { pod, host: pod.ips[0], port } : []))
    .slice(0, MOST_PODS);
  const clusterIps =
    servicePort && !flow.direct ? service.ips.slice(0, 1).map((host) => ({ host, port: servicePort.port })) : [];
  return {
    addresses: [...clusterIps, ...backends.map(({ host, port }) => ({ host, port }))],
    pods: backends.map(({ pod }) => pod),
    passesReadinessProbe: protocol === 'TCP' && backends.some(({ pod, port }) => isProbedOn(pod, port)),
  };
}
