import type { Cluster } from '../../cluster';
import { append, indexBy, listed } from '../../cluster/collections';
import { meshModeOf } from '../../cluster/mesh';
import type { Pod } from '../../cluster/pods';
import { podPort, selectedPods, type Service } from '../../cluster/services';
import { type BuiltInRule, type RuleFinding, warning } from '../rule';
import { selectingServices } from '../services/selectors';

function conflictsAt(cluster: Cluster, pod: Pod, services: readonly Service[]): RuleFinding[] {
  const { workload } = pod;
  if (services.length < 2 || !workload || meshModeOf(cluster, pod) !== 'sidecar') return [];
  const entries = services.flatMap((service) =>
    service.ports.filter(({ protocol }) => protocol !== 'UDP').map((entry) => ({ service, entry })),
  );
  return [...indexBy(entries, ({ entry }) => String(podPort(pod, entry) ?? entry.target))].flatMap(
    ([target, sharing]) => {
      const numbers = new Set(sharing.map(({ entry }) => entry.port));
      if (numbers.size < 2 || new Set(sharing.map(({ service }) => service)).size < 2) return [];
      const ways = listed(sharing.map(({ service, entry }) => `port ${entry.port} of ${service.title}`));
      return warning(
        workload,
        `is reached on port ${target} through ${ways}, and its sidecar keeps the settings of only one; use one port number`,
      );
    },
  );
}

export const portConflict: BuiltInRule = {
  id: 'port-conflict',
  why: 'A sidecar has one inbound configuration for each pod port, so the settings of only one Service port that leads there apply.',
  reports:
    'A warning: Services with different port numbers lead to the same port of a pod that has an Istio sidecar (IST0137).',
  fix: 'Use the same port number in both Services, or give each its own pod port.',
  check: (cluster) => {
    const servicesOf = new Map<Pod, Service[]>();
    for (const service of selectingServices(cluster)) {
      for (const pod of selectedPods(cluster, service)) append(servicesOf, pod, service);
    }
    return [...servicesOf].flatMap(([pod, services]) => conflictsAt(cluster, pod, services));
  },
};
