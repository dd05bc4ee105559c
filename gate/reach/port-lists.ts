/** Lists of ports as policies write them: numbers, ranges, whole protocols and the names of a pod's ports. */
import { hasPlaceholder } from '../../model/symbols';
import type { Cluster } from '../cluster';
import { cached, listed, memoize } from '../cluster/collections';
import { union, unionOf } from '../cluster/intervals';
import { namedPort, type Pod } from '../cluster/pods';
import type { Ports } from './policy';
import { ALL_PORTS, EVERYTHING, NO_PORTS, onePort, portRange, type PortSet, PROTOCOLS, type Reach } from './ports';

export interface PortEntry {
  /** Absent, every protocol. */
  readonly protocol?: string;
  /** Absent, every port. */
  readonly port?: number | string;
  readonly endPort?: number;
}

export const EVERY_PORT: Ports = { match: () => EVERYTHING, why: () => '' };

const protocolsOf = ({ protocol }: PortEntry): readonly string[] => (protocol ? [protocol] : PROTOCOLS);
const isUnknown = ({ protocol, port }: PortEntry): boolean => hasPlaceholder(`${port} ${protocol}`);

export function isNamed(entry: PortEntry): boolean {
  return typeof entry.port === 'string' && !isUnknown(entry);
}

function numbered(entry: PortEntry): PortSet {
  const { port, endPort } = entry;
  if (typeof port === 'string') return NO_PORTS;
  return unionOf(protocolsOf(entry).map((protocol) => portRange(protocol, port, endPort || port)));
}

/** The ports of a pod that these entries name. */
export function namedPorts(pod: Pod, entries: readonly PortEntry[]): PortSet {
  return unionOf(
    entries.flatMap((entry) =>
      protocolsOf(entry).map((protocol) => onePort(protocol, namedPort(pod, String(entry.port), protocol) ?? 0)),
    ),
  );
}

export function describeEntries(entries: readonly PortEntry[]): string {
  const describe = ({ protocol, port, endPort }: PortEntry): string =>
    `${port ?? 'any port'}${endPort ? `-${endPort}` : ''}${protocol ? `/${protocol}` : ''}`;
  return listed(entries.map(describe)) || 'no port';
}

function newPortList(entries: readonly PortEntry[]): Ports {
  const named = entries.filter(isNamed);
  const must = unionOf(entries.map(numbered));
  const fixed: Reach = { must, may: entries.some(isUnknown) ? ALL_PORTS : must, partial: NO_PORTS };
  return {
    names: named.map(({ port }) => String(port)),
    match: ({ to: { pod } }) => {
      if (named.length === 0 || !pod) return fixed;
      // Of a pod known only by its labels, the port names are not known.
      if (!pod.spec.containers)
        return { ...fixed, may: unionOf([fixed.may, ...named.map(({ protocol }) => numbered({ protocol }))]) };
      const own = namedPorts(pod, named);
      return { ...fixed, must: union(must, own), may: union(fixed.may, own) };
    },
    why: ({ to }, protocol, port) =>
      `it allows ${describeEntries(entries)}, not ${to.pod ? "the pod's port " : ''}${port}/${protocol}`,
  };
}

/** Most rules of a cluster repeat a few lists, so equal ones are one object. */
const listsOf = memoize<Cluster, (entries: readonly PortEntry[]) => Ports>(() => {
  const byContent = new Map<string, Ports>();
  return memoize((entries) => {
    const key = entries.map(({ protocol, port, endPort }) => `${protocol} ${typeof port} ${port} ${endPort}`).join();
    return cached(byContent, key, () => newPortList(entries));
  });
});

/** An empty list covers every port. */
export function portList(cluster: Cluster, entries: readonly PortEntry[]): Ports {
  return entries.length === 0 ? EVERY_PORT : listsOf(cluster)(entries);
}
