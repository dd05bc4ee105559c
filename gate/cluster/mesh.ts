/** Which pods are in Istio's mesh, and the settings of the mesh as a whole. */
import { parseYaml } from '../../io/yaml';
import { InputError } from '../../model/errors';
import { type JsonObject, type Labels, labelsAt, merge, objectAt, textAt, textsAt } from '../../model/json';
import type { Cluster, Stored } from '.';
import { memoize } from './collections';
import { gatewaysOn, isProxy } from './istio';
import { onHostNetwork, type Pod } from './pods';
import { namespaceLabels } from './selectors';
import type { Truth } from './truth';
import { containersIn, everyWorkload } from './workloads';

/** The port of HBONE, the tunnel of the ambient mesh. */
export const TUNNEL_PORT = 15008;

const DATAPLANE = 'istio.io/dataplane-mode';

/** `unknown`: that depends on the labels of a Namespace which the input lacks. */
export type MeshMode = 'sidecar' | 'ambient' | 'gateway' | 'none' | 'unknown';

export function annotationsOf({ workload }: Pod): Labels {
  return labelsAt(workload?.template, 'metadata', 'annotations');
}

/** Whether anything in the input shows an ambient mesh. */
export const usesAmbient = memoize(
  (cluster: Cluster): boolean =>
    cluster.all('Namespace').some(({ object }) => textAt(object, 'metadata', 'labels', DATAPLANE) === 'ambient') ||
    everyWorkload(cluster).some(
      ({ name, template }) => name === 'ztunnel' || textAt(template, 'metadata', 'labels', DATAPLANE) === 'ambient',
    ),
);

/** The injector leaves these alone, whatever their labels. */
const SYSTEM_NAMESPACES = ['kube-system', 'kube-public', 'kube-node-lease', 'local-path-storage'];

function getsSidecar(pod: Pod, namespace: Labels | undefined): Truth {
  const label = pod.labels['sidecar.istio.io/inject'];
  // A pod that already runs without a proxy gets none until it is replaced.
  const running = pod.ips.length > 0 && pod.workload?.origin.live === true;
  if (running || SYSTEM_NAMESPACES.includes(pod.namespace)) return false;
  if ((label ?? annotationsOf(pod)['sidecar.istio.io/inject']) === 'false') return false;
  const setting = namespace?.['istio-injection'];
  if (setting !== undefined) return setting === 'enabled';
  if (label === 'true' || 'istio.io/rev' in pod.labels) return true;
  return namespace ? 'istio.io/rev' in namespace : 'unknown';
}

function findMode(cluster: Cluster, pod: Pod): MeshMode {
  const hasProxy = containersIn(pod).some((container) => container.name === 'istio-proxy');
  if (isProxy(pod) || gatewaysOn(cluster, pod).length > 0) return 'gateway';
  if (onHostNetwork(pod)) return 'none';
  const unlabelled = cluster.input.complete === true || SYSTEM_NAMESPACES.includes(pod.namespace);
  const namespace = namespaceLabels(cluster, pod.namespace) ?? (unlabelled ? {} : undefined);
  const injected = hasProxy || getsSidecar(pod, namespace);
  if (injected === true) return 'sidecar';
  const dataplane = pod.labels[DATAPLANE] ?? namespace?.[DATAPLANE];
  if (dataplane === 'ambient') return 'ambient';
  return injected || (!namespace && dataplane === undefined && usesAmbient(cluster)) ? 'unknown' : 'none';
}

const modes = memoize((cluster: Cluster) => memoize((pod: Pod) => findMode(cluster, pod)));

export function meshModeOf(cluster: Cluster, pod: Pod): MeshMode {
  return modes(cluster)(pod);
}

export function isInMesh(cluster: Cluster, pod: Pod | undefined): Truth {
  const mode = pod ? meshModeOf(cluster, pod) : 'none';
  return mode === 'unknown' ? mode : mode !== 'none';
}

/** Whether TCP connections between two pods travel in the ambient mesh's tunnel. */
export function isTunnelled(cluster: Cluster, from: Pod, to: Pod): Truth {
  if (!usesAmbient(cluster)) return false;
  const [client, server] = [meshModeOf(cluster, from), meshModeOf(cluster, to)];
  if (client === 'none' || server === 'none') return false;
  if (server === 'ambient') return isInMesh(cluster, from);
  // A sidecar takes the tunnel only if it was injected after ambient mode was turned on.
  return (client === 'ambient' || client === 'unknown' || server === 'unknown') && 'unknown';
}

export interface MeshConfig {
  readonly rootNamespace: string;
  /** The trust domain, and then its aliases. */
  readonly trustDomains: readonly string[];
  readonly registryOnly: boolean;
  /** The namespaces to which a Service or ServiceEntry is exported, if it names none. */
  readonly exportTo: readonly string[];
  /** Where the settings come from. Absent where they are Istio's defaults. */
  readonly source?: Pick<Stored, 'title' | 'origin'>;
}

function parseMesh(text = ''): JsonObject {
  try {
    return objectAt(parseYaml(text, 'mesh')[0]?.value);
  } catch (error) {
    // Istio too falls back to its defaults when it cannot read them.
    if (error instanceof InputError) return {};
    throw error;
  }
}

/** From istiod's ConfigMap, an IstioOperator, or the values of a chart that was not rendered. */
export const meshConfigOf = memoize((cluster: Cluster): MeshConfig => {
  const sources = [
    ...(cluster.input.releases ?? []).map(({ release, origin }) => ({
      source: { title: `release ${release.name}`, origin },
      settings: objectAt(release.values, 'meshConfig'),
    })),
    ...cluster
      .all('IstioOperator.install.istio.io')
      .map((source) => ({ source, settings: objectAt(source.object, 'spec', 'meshConfig') })),
    ...cluster
      .all('ConfigMap')
      .filter(({ name }) => /^istio(-|$)/.test(name))
      .map((source) => ({ source, settings: parseMesh(textAt(source.object, 'data', 'mesh')) })),
  ].filter(({ settings }) => Object.keys(settings).length > 0);
  const settings = sources.map((each) => each.settings).reduce(merge, {});
  return {
    rootNamespace: textAt(settings, 'rootNamespace') || 'istio-system',
    trustDomains: [textAt(settings, 'trustDomain') || 'cluster.local', ...textsAt(settings, 'trustDomainAliases')],
    registryOnly: textAt(settings, 'outboundTrafficPolicy', 'mode') === 'REGISTRY_ONLY',
    exportTo: textsAt(settings, 'defaultServiceExportTo'),
    source: sources.at(-1)?.source,
  };
});

/** Of rival objects, Istio takes the oldest. */
export function byAge(a: Stored, b: Stored): number {
  const created = ({ object }: Stored): number =>
    Date.parse(textAt(object, 'metadata', 'creationTimestamp') ?? '') || 0;
  return created(a) - created(b);
}
