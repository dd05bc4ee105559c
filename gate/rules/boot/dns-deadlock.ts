import { CLUSTER_DNS } from '../../../model/endpoint';
import { labelsAt } from '../../../model/json';
import type { Cluster } from '../../cluster';
import { isKarpenter, nodesOf, poolsOf, unmetOn, untoleratedOn } from '../../cluster/nodes';
import { selectedPods, serviceNamed } from '../../cluster/services';
import { type Workload, workloads } from '../../cluster/workloads';
import { usesClusterDns } from '../addresses/find';
import { type BuiltInRule, finding } from '../rule';

/** Whether a workload can run only on nodes that Karpenter launches. */
function needsKarpenter(cluster: Cluster, { spec }: Workload): boolean {
  if (Object.keys(labelsAt(spec, 'nodeSelector')).includes('karpenter.sh/nodepool')) return true;
  const hosts = [...nodesOf(cluster), ...poolsOf(cluster)];
  const fitting = hosts.filter((host) => unmetOn(host, spec).length + untoleratedOn(host, spec).length === 0);
  // Without a Node of its own in the input, we do not know what Karpenter itself runs on.
  return hosts.some((host) => !host.byKarpenter) && fitting.length > 0 && fitting.every((host) => host.byKarpenter);
}

export const dnsDeadlock: BuiltInRule = {
  id: 'dns-deadlock',
  why: "Karpenter must resolve the cloud's APIs to launch a node, so it cannot launch the node that cluster DNS waits for.",
  reports: 'Karpenter uses cluster DNS, whose pods fit only the nodes and NodePools that Karpenter manages.',
  ignores:
    "An input with no other Node, unless cluster DNS selects a NodePool by name: Karpenter's own nodes are then not known.",
  fix: "Set `dnsPolicy: Default` on Karpenter, or let cluster DNS tolerate the taint of Karpenter's own nodes.",
  check: (cluster) => {
    const service = serviceNamed(cluster, CLUSTER_DNS);
    const servers = [
      ...new Set(service ? selectedPods(cluster, service).flatMap(({ workload }) => workload ?? []) : []),
    ];
    if (servers.length === 0 || !servers.every((server) => needsKarpenter(cluster, server))) return [];
    const clients = workloads(cluster).filter((workload) => isKarpenter(workload) && usesClusterDns(workload));
    const message = `uses cluster DNS, but ${servers[0]?.title} fits only nodes that Karpenter has yet to launch; set dnsPolicy to Default`;
    return clients.map((karpenter) => finding(karpenter, message, [...karpenter.specField, 'dnsPolicy']));
  },
};
