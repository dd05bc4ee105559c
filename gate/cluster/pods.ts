import { at, type JsonObject, type Labels, labelsAt, numberAt, objectAt, objectsAt, textAt } from '../../model/json';
import { type KubeObject, type ObjectName, qualified } from '../../model/objects';
import { append, cached, concatMap, indexBy, memoize } from './collections';
import type { Cluster } from './index';
import { normalIp } from './ip';
import { managedGateways } from './managed-gateways';
import {
  describeSelector,
  equalTo,
  isExact,
  labelSelector,
  pairsOf,
  type Selector,
  selectorIndex,
  selects,
} from './selectors';
import { containersIn, everyWorkload, rootOf, type Workload, workloads } from './workloads';

/** A listed Pod, the pods that a template will make, or pods that we know only by their labels. */
export interface Pod extends ObjectName {
  readonly title: string;
  readonly labels: Labels;
  readonly spec: JsonObject;
  /** Empty until the pod runs. */
  readonly ips: readonly string[];
  /** `stopped`: finished, being deleted or scaled to zero. */
  readonly state: 'ready' | 'unready' | 'stopped';
  readonly workload?: Workload;
}

export function syntheticPod(namespace: string, labels: Labels, spec: JsonObject = {}): Pod {
  const title = `pods in ${namespace} with ${pairsOf(labels).length > 0 ? describeSelector(equalTo(labels)) : 'no labels'}`;
  return { namespace, name: '', title, labels, spec, ips: [], state: 'ready' };
}

function addressesOf(status: JsonObject): string[] {
  const stated = [status.podIP, ...objectsAt(status, 'podIPs').map(({ ip }) => ip)];
  const ips = stated.filter((ip) => typeof ip === 'string').map(normalIp);
  return ips.filter((ip, index) => ips.indexOf(ip) === index);
}

function stateOf({ metadata }: KubeObject, status: JsonObject): Pod['state'] {
  if (status.phase === 'Succeeded' || status.phase === 'Failed' || metadata.deletionTimestamp) return 'stopped';
  const ready = objectsAt(status, 'conditions').find(({ type }) => type === 'Ready');
  return (ready ? ready.status !== 'True' : status.phase === 'Pending') ? 'unready' : 'ready';
}

/** Each pod of a StatefulSet has a name and labels of its own; this many are told apart. */
const MOST_ORDINALS = 64;

function templatePods(workload: Workload): Pod[] {
  const { object, kind, namespace, name, title, spec, template } = workload;
  const replicas = numberAt(object, 'spec', 'replicas') ?? 1;
  const stated = labelsAt(template, 'metadata', 'labels');
  const labels = kind === 'Job.batch' ? { 'job-name': name, 'batch.kubernetes.io/job-name': name, ...stated } : stated;
  const pod: Pod = {
    namespace,
    name,
    title,
    labels,
    spec,
    ips: [],
    state: replicas > 0 ? 'ready' : 'stopped',
    workload,
  };
  if (kind !== 'StatefulSet.apps' || replicas < 1) return [pod];
  return Array.from({ length: Math.min(replicas, MOST_ORDINALS) }, (_, index) => {
    const ordinal = String(index + (numberAt(object, 'spec', 'ordinals', 'start') ?? 0));
    const own = { 'statefulset.kubernetes.io/pod-name': `${name}-${ordinal}`, 'apps.kubernetes.io/pod-index': ordinal };
    return { ...pod, name: `${name}-${ordinal}`, labels: { ...labels, ...own } };
  });
}

/** Listed Pods replace their workload's template. */
export const pods = memoize((cluster: Cluster): Pod[] => {
  const templates = workloads(cluster).filter(({ kind }) => kind !== 'Pod');
  const selectorOf = memoize(({ object }: Workload) => labelSelector(cluster, at(object, 'spec', 'selector')));
  const adopters = memoize(() => selectorIndex(templates, selectorOf));
  const adopted = new Map<string, Workload | undefined>();
  // A trimmed listing has no owner references; the selector still tells whose pod it is.
  const adopterOf = (namespace: string, labels: Labels): Workload | undefined =>
    cached(adopted, `${namespace} ${JSON.stringify(labels)}`, () =>
      adopters(cluster)(namespace, labels).find((each) => selectorOf(each).length > 0),
    );
  const listed = everyWorkload(cluster)
    .filter(({ kind }) => kind === 'Pod')
    .map((pod): Pod => {
      const { object, namespace, name, title, spec } = pod;
      const [status, labels] = [objectAt(object, 'status'), labelsAt(object, 'metadata', 'labels')];
      const ips = addressesOf(status);
      const orphan = ips.length > 0 && !object.metadata.ownerReferences;
      const workload = orphan ? (adopterOf(namespace, labels) ?? pod) : rootOf(cluster, pod);
      return { namespace, name, title, labels, spec, ips, state: stateOf(object, status), workload };
    });
  const running = new Set(listed.filter(({ state }) => state !== 'stopped').map(({ workload }) => workload));
  const ofGateways = managedGateways(cluster).map(({ namespace, name, title, labels, podSpec }): Pod => ({
    ...syntheticPod(namespace, labels, podSpec),
    name,
    title,
  }));
  const idle = templates.filter((workload) => !running.has(workload));
  return listed.concat(concatMap(idle, templatePods), ofGateways);
});

const byNamespace = memoize((cluster: Cluster) => indexBy(pods(cluster), ({ namespace }) => namespace));

/** The pods of one namespace, by the key and then the value of each label. */
const byLabel = memoize((among: readonly Pod[]) => {
  const index = new Map<string, Map<string | undefined, Pod[]>>();
  for (const pod of among) {
    for (const key of Object.keys(pod.labels)) {
      const byValue = cached(index, key, () => new Map<string | undefined, Pod[]>());
      append(byValue, pod.labels[key], pod);
    }
  }
  return index;
});

/** The pods that a selector is known to match. */
export function podsMatching(cluster: Cluster, namespace: string, selector: Selector): Pod[] {
  const inNamespace = byNamespace(cluster).get(namespace) ?? [];
  let fewest: readonly Pod[] = inNamespace;
  for (const requirement of selector) {
    if (!isExact(requirement)) continue;
    const carrying = byLabel(inNamespace).get(requirement.key)?.get(requirement.values[0]) ?? [];
    if (carrying.length < fewest.length) fewest = carrying;
  }
  return fewest.filter(({ labels }) => selects(selector, labels) === true);
}

/** Pods by `namespace/name`, under their own name and their workload's. */
export const podsByName = memoize((cluster: Cluster) =>
  indexBy(pods(cluster), (pod) =>
    pod.workload && pod.workload.name !== pod.name ? [qualified(pod), qualified(pod.workload)] : qualified(pod),
  ),
);

export const podsByIp = memoize((cluster: Cluster) =>
  indexBy(
    pods(cluster).filter((pod) => pod.state !== 'stopped' && !onHostNetwork(pod)),
    ({ ips }) => ips,
  ),
);

export function onHostNetwork({ spec }: Pod): boolean {
  return spec.hostNetwork === true;
}

/** A port as a number, also where YAML holds it as text. */
export function portNumber(value: unknown): number | undefined {
  if (typeof value === 'string' && /^\d{1,5}$/.test(value)) return Number(value);
  return typeof value === 'number' ? value : undefined;
}

export function protocolOf(port: JsonObject): string {
  return textAt(port, 'protocol') || 'TCP';
}

/** The ports that a pod's containers declare. Without `protocol`, all of them. */
export function declaredPorts(pod: Pod, protocol?: string): JsonObject[] {
  const ports = concatMap(containersIn(pod), (container) => objectsAt(container, 'ports'));
  return protocol ? ports.filter((port) => protocolOf(port) === protocol) : ports;
}

export function namedPort(pod: Pod, name: string, protocol: string): number | undefined {
  return portNumber(declaredPorts(pod, protocol).find((port) => port.name === name)?.containerPort);
}

/** A Pod that was made by hand rather than by a controller. */
export function isOwnerless({ workload }: Pod): boolean {
  return workload?.kind === 'Pod' && objectsAt(workload.object, 'metadata', 'ownerReferences').length === 0;
}

export function serviceAccountOf({ spec }: Pod): string {
  return textAt(spec, 'serviceAccountName') || textAt(spec, 'serviceAccount') || 'default';
}
