/** What a probe pod copies from the real client, so that policies, the mesh and DNS treat the two alike. */
import type { Cluster } from '../../gate/cluster';
import { memoize } from '../../gate/cluster/collections';
import { onHostNetwork, type Pod } from '../../gate/cluster/pods';
import { serviceNamed, servicesSelecting } from '../../gate/cluster/services';
import { containersIn } from '../../gate/cluster/workloads';
import { clientPods } from '../../gate/trace/source';
import type { Flow } from '../../model/flow';
import { type JsonObject, type Labels, labelsAt, objectAt } from '../../model/json';
import { groupOf, qualified } from '../../model/objects';

export interface Identity {
  /** The client, as a trace names it. */
  readonly client: string;
  readonly namespace: string;
  readonly labels: Labels;
  readonly annotations: Labels;
  /** Fields of the pod's spec. */
  readonly spec: JsonObject;
}

/** Why a flow cannot be dialled, in words that complete "It was not dialled, because …". */
export interface Obstacle {
  readonly obstacle: string;
}

const COPIED_FIELDS = [
  'serviceAccountName',
  'nodeName',
  'tolerations',
  'imagePullSecrets',
  'dnsPolicy',
  'dnsConfig',
  'hostAliases',
];
/** These say how a mesh joins the pod. The ones that it writes itself would make it think that it already has. */
const MESH_ANNOTATION =
  /^(?!.*\/status$)((traffic\.)?sidecar\.istio\.io\/|proxy\.istio\.io\/|config\.linkerd\.io\/|linkerd\.io\/inject$)/;
/** The API server requires these to name the Job that owns the pod. */
const JOB_LABEL = /^(batch\.kubernetes\.io\/)?(controller-uid|job-name)$/;
/** Objects of these groups cannot change how a pod's connections are treated. */
const INERT_GROUPS = ['', 'apps', 'batch', 'discovery.k8s.io', 'argoproj.io'];

const pick = <T>(record: Readonly<Record<string, T>>, keep: (key: string) => boolean): Record<string, T> =>
  Object.fromEntries(Object.entries(record).filter(([key]) => keep(key)));

/** The specs of all objects that may decide by a pod's labels. A label that is not in this text is safe to drop. */
const policyText = memoize((cluster: Cluster): string =>
  JSON.stringify(
    cluster.objects.filter(({ object }) => !INERT_GROUPS.includes(groupOf(object))).map(({ object }) => object.spec),
  ),
);

/** A Service that publishes unready addresses would send traffic to the probe, so one label that it selects must go. */
function labelsOutsideServices(cluster: Cluster, pod: Pod): { labels: Labels } | Obstacle {
  const labels = pick(pod.labels, (key) => !JOB_LABEL.test(key));
  const service = servicesSelecting(cluster, { ...pod, labels }).find(({ spec }) => spec.publishNotReadyAddresses);
  if (!service) return { labels };
  const spare = Object.keys(labelsAt(service.spec, 'selector')).find((key) => !policyText(cluster).includes(key));
  if (spare) return labelsOutsideServices(cluster, { ...pod, labels: pick(labels, (key) => key !== spare) });
  return {
    obstacle: `${service.title} publishes unready addresses, and would send traffic to a pod with the client's labels`,
  };
}

function resolverFields(
  cluster: Cluster,
  namespace: string,
  { resolver }: Pick<Flow, 'resolver'>,
): { spec: JsonObject } | Obstacle {
  if (!resolver) return { spec: {} };
  const nameservers = serviceNamed(cluster, resolver)?.ips ?? [];
  if (nameservers.length === 0) return { obstacle: `its resolver, Service ${qualified(resolver)}, has no ClusterIP` };
  const searches = [`${namespace}.svc.cluster.local`, 'svc.cluster.local', 'cluster.local'];
  return { spec: { dnsPolicy: 'None', dnsConfig: { nameservers, searches } } };
}

export function identityOf(cluster: Cluster, flow: Pick<Flow, 'from' | 'resolver'>): Identity | Obstacle {
  const { from } = flow;
  const { namespace } = from;
  if (!cluster.get('Namespace', { namespace: '', name: namespace }))
    return { obstacle: `the cluster has no namespace ${namespace}` };
  const [pod] = clientPods(cluster, from);
  if (!pod) return { obstacle: 'the cluster has no such client' };
  if (onHostNetwork(pod)) return { obstacle: 'its client is on the host network, where no restricted pod may be' };
  const labelled = labelsOutsideServices(cluster, pod);
  if ('obstacle' in labelled) return labelled;
  const resolving = resolverFields(cluster, namespace, flow);
  if ('obstacle' in resolving) return resolving;
  return {
    client: 'workload' in from ? `${namespace}/${from.workload}` : pod.title,
    namespace,
    labels: labelled.labels,
    annotations: pick(annotationsOf(pod), (key) => MESH_ANNOTATION.test(key)),
    spec: { ...pick(pod.spec, (key) => COPIED_FIELDS.includes(key)), ...resolving.spec },
  };
}

function annotationsOf({ workload }: Pod): Labels {
  return labelsAt(workload?.template, 'metadata', 'annotations');
}

/** What keeps a pod out of every mesh that `isInMesh` knows. */
export const OUT_OF_MESH = {
  labels: { 'sidecar.istio.io/inject': 'false', 'istio.io/dataplane-mode': 'none' },
  annotations: { 'linkerd.io/inject': 'disabled' },
};

/** A mesh's proxy accepts every connection before it decides what to do with it. */
export function isInMesh(cluster: Cluster, pod: Pod): boolean {
  if (containersIn(pod).some((container) => /^(istio|linkerd)-proxy$/.test(String(container.name)))) return true;
  const namespace = objectAt(cluster.get('Namespace', { namespace: '', name: pod.namespace })?.object, 'metadata');
  const marks = {
    ...labelsAt(namespace, 'labels'),
    ...labelsAt(namespace, 'annotations'),
    ...pod.labels,
    ...annotationsOf(pod),
  };
  const injected = marks['istio-injection'] === 'enabled' || 'istio.io/rev' in marks;
  return (
    (marks['sidecar.istio.io/inject'] ?? String(injected)) === 'true' ||
    marks['istio.io/dataplane-mode'] === 'ambient' ||
    marks['linkerd.io/inject'] === 'enabled'
  );
}
