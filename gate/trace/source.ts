/** Where a connection starts: pods, the API server, a node, or an address outside the cluster. */
import { InputError } from '../../model/errors';
import type { Client, HostClient } from '../../model/flow';
import { canonical } from '../../model/json';
import { suggestion } from '../../model/text';
import type { Cluster } from '../cluster';
import { addressSet } from '../cluster/address-sets';
import { cached, distinctBy, mapped, memoize } from '../cluster/collections';
import { isIp } from '../cluster/ip';
import { apiServers, type Location, locationsAt, nodes, podLocation } from '../cluster/locations';
import { type Pod, podsByName, syntheticPod } from '../cluster/pods';
import { workloadsNamed } from '../cluster/workloads';
import { parseClient } from '../readers/addresses';
import { type Context, replicaKey } from './context';

/** As `parseClient`, and also `apiserver`, `node:NAME`, an address or a CIDR. */
export function parseSource(text: string): Client | HostClient {
  const trimmed = text.trim();
  if (/^(kube-)?api-?server$/i.test(trimmed)) return { apiServer: true };
  const address = trimmed.replace(/^\[(.*)\]$/, '$1');
  if (addressSet(address)) return { address };
  const node = /^node:([\w.-]+)$/i.exec(trimmed)?.[1];
  if (node) return { node };
  if (trimmed.includes('/')) return parseClient(text);
  const expected = 'NAMESPACE/WORKLOAD, NAMESPACE/KEY=VALUE,…, apiserver, node:NAME or an IP address';
  throw new InputError(`found ${JSON.stringify(text.slice(0, 300))}; expected ${expected}`);
}

export function describeSource(from: Client | HostClient): string {
  if ('labels' in from) return syntheticPod(from.namespace, from.labels).title;
  if ('workload' in from) return `${from.namespace}/${from.workload}`;
  return 'node' in from ? `node:${from.node}` : 'address' in from ? from.address : 'apiserver';
}

const syntheticClients = memoize<Cluster, Map<string, Pod[]>>(() => new Map());

/** The pods of a client; empty if there is no such workload. */
export function clientPods(cluster: Cluster, client: Client): Pod[] {
  if ('labels' in client)
    return cached(syntheticClients(cluster), canonical(client), () => [syntheticPod(client.namespace, client.labels)]);
  const named = podsByName(cluster).get(describeSource(client)) ?? [];
  if (named.length < 2) return named;
  const [meant] = workloadsNamed(cluster, client.namespace, client.workload);
  const own = named.filter(({ workload }) => workload === meant);
  const found = own.length > 0 ? own : named;
  const running = found.filter(({ state }) => state !== 'stopped');
  return running.length > 0 ? running : found;
}

const distinctClients = memoize<Context, Map<string, Location[]>>(() => new Map());

/** One pod for each set of a client's pods that policies tell apart. */
function clientLocations(context: Context, client: Client): Location[] {
  const name = describeSource(client);
  const found = podsByName(context.cluster).get(name);
  if (found?.length === 1) return mapped(found, podLocation);
  return cached(distinctClients(context), name, () =>
    distinctBy(clientPods(context.cluster, client), (pod) => replicaKey(context, pod)).map((pod) => podLocation(pod)),
  );
}

/** Where the input lists no Nodes, any name stands for a node of which nothing is known. */
function nodeNamed(cluster: Cluster, name: string): Location[] {
  if (nodes(cluster).length === 0) return [{ node: { name, ips: [] } }];
  const node = nodes(cluster).find((each) => each.name === name);
  if (!node) return [];
  return [{ ...locationsAt(cluster, node.ips[0] ?? '')[0], service: undefined, node }];
}

/** Empty if the input has no such client. */
export function sourcesOf(context: Context, from: Client | HostClient): Location[] {
  const { cluster } = context;
  if ('apiServer' in from) return apiServers(cluster);
  if ('node' in from) return nodeNamed(cluster, from.node);
  if ('address' in from) {
    const addresses = addressSet(from.address);
    if (!addresses) throw new InputError(`found ${JSON.stringify(from.address)}; expected an IP address or a CIDR`);
    if (isIp(from.address)) return locationsAt(cluster, from.address).map((each) => ({ ...each, service: undefined }));
    return [{ addresses, family: from.address.includes(':') ? 'ipv6' : 'ipv4' }];
  }
  const found = clientLocations(context, from);
  // `node/NAME` is how kubectl names a node, unless a namespace is called that.
  const meansNode = found.length === 0 && from.namespace === 'node' && 'workload' in from;
  return meansNode ? nodeNamed(cluster, from.workload) : found;
}

export function missingSource(cluster: Cluster, from: Client | HostClient): InputError {
  if ('node' in from)
    return new InputError(
      `the input has no Node ${from.node}; ${suggestion(
        from.node,
        nodes(cluster).map(({ name }) => name),
      )}`,
    );
  const name = describeSource(from);
  return new InputError(
    `the input has no workload or pod ${name}; ${suggestion(name, [...podsByName(cluster).keys()].sort())}`,
  );
}
