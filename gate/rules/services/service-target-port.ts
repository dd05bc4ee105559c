import { at } from '../../../model/json';
import { hasPlaceholder } from '../../../model/symbols';
import { listed } from '../../cluster/collections';
import { isProxy } from '../../cluster/istio';
import { declaredPorts, type Pod, portNumber } from '../../cluster/pods';
import { selectedPods, type ServicePort } from '../../cluster/services';
import { containersIn } from '../../cluster/workloads';
import { type BuiltInRule, warning } from '../rule';
import { selectingServices } from './selectors';

/** Ports of the proxies that Istio and Linkerd inject. */
const INJECTED = /^(150\d\d|4191|http-envoy-prom|linkerd-(admin|proxy))$/;

/** A stand-in lists only some ports, and a gateway's proxy opens its ports as it is configured. */
function declaresItsPorts(pod: Pod): boolean {
  const ports = declaredPorts(pod);
  const isKnown = ports.every(({ containerPort }) => portNumber(containerPort) !== undefined);
  return ports.length > 0 && isKnown && pod.workload?.origin.chart?.from !== 'contract' && !isProxy(pod);
}

function listensOn(pod: Pod, { target, protocol }: ServicePort): boolean {
  const declared = declaredPorts(pod, protocol);
  if (typeof target === 'string') return declared.some(({ name }) => name === target);
  if (declared.some(({ containerPort }) => portNumber(containerPort) === target)) return true;
  const probed = containersIn(pod)
    .flatMap((container) => [container.readinessProbe, container.livenessProbe, container.startupProbe])
    .flatMap((probe) => ['httpGet', 'tcpSocket', 'grpc'].map((type) => at(probe, type, 'port')));
  return probed.some((port) => portNumber(port) === target);
}

export const serviceTargetPort: BuiltInRule = {
  id: 'service-target-port',
  why: 'A Service that leads to a port on which its pods do not listen has ready endpoints that refuse every connection.',
  reports: `A warning: a \`targetPort\` is none of the ports that the Service's pods declare or are probed on. A pod may
    listen on a number that it does not declare, but a name that no pod declares leads nowhere.`,
  ignores: "Pods that declare no ports, Istio's gateways, and the ports of injected proxies.",
  fix: 'Set `targetPort` to the port that the program listens on, and declare that port.',
  check: (cluster) =>
    selectingServices(cluster).flatMap((service) => {
      const backends = selectedPods(cluster, service);
      const [first] = backends;
      if (!first) return [];
      return service.ports.flatMap((entry, index) => {
        const { port, target, protocol } = entry;
        if (backends.some((pod) => listensOn(pod, entry)) || !backends.every(declaresItsPorts)) return [];
        if (Number.isNaN(target) || hasPlaceholder(String(target)) || INJECTED.test(String(target))) return [];
        const declared = declaredPorts(first, protocol).map(({ name, containerPort }) =>
          name ? `${String(containerPort)} (${String(name)})` : String(containerPort),
        );
        const message = `leads port ${port} to ${target}, but ${first.title} declares ${listed(declared) || `no ${protocol} port`}; correct targetPort, or declare the port`;
        return warning(service.stored, message, ['spec', 'ports', index]);
      });
    }),
};
