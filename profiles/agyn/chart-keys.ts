/** The dotted keys by which each chart of the catalogue takes its images, its replicas, its resources and its volume. */
import { type Chart, chartId, isChart, istioChart, type JsonObject, type Labels, objectAt } from '../../profile';
import {
  agynChart,
  argoChart,
  bitnamiChart,
  jetstackChart,
  minioChart,
  natsChart,
  openfgaChart,
  POSTGRES,
  zitiChart,
} from './charts';
import type { Component } from './component';
import { EKS_CHARTS } from './eks';
import { INGRESS_SELECTOR } from './topology';

/** Why a setting cannot be honoured, as a clause. */
export interface Refusal {
  readonly because: string;
}

export interface ChartKeys {
  /** The key under which the chart takes all of the following, as a subchart does. */
  readonly under?: string;
  /** The keys of image repositories, each with the chart's default. */
  readonly repositories?: Labels;
  /** The keys of what the chart puts in front of its images' names, each with the chart's default. */
  readonly registries?: Labels;
  /** Values that the chart needs before it accepts a mirror. */
  readonly whenMirrored?: JsonObject;
  /** Lists of pull secrets whose items are `{ name }`. */
  readonly pullSecrets?: readonly string[];
  /** Lists of pull secrets whose items are plain names. */
  readonly pullSecretNames?: readonly string[];
  readonly replicas: readonly string[] | Refusal;
  /** @default 1 */
  readonly usualReplicas?: number;
  /** Values that turn off the chart's autoscaler, which would override the replicas. */
  readonly whenScaled?: JsonObject;
  /** The labels of each workload that `replicas` scales, besides the release's own. Left out: it has only one. */
  readonly workloads?: readonly Labels[];
  /** The chart brings a disruption budget of its own. */
  readonly hasBudget?: boolean;
  readonly resources: readonly string[] | Refusal;
  readonly volume?: {
    /** The first of these is the claim's. */
    readonly sizes: readonly [string, ...string[]];
    /** The size where the release's values name none. */
    readonly usualSize?: string;
    readonly claim: (release: string) => string;
    /** A StatefulSet with the release's name makes the claim. */
    readonly isTemplate?: boolean;
  };
}

const NO_PODS: ChartKeys = { replicas: { because: 'it has no pods' }, resources: { because: 'it has no pods' } };
const ALWAYS_ONE: Refusal = { because: 'its chart always runs one pod' };
const OWN_CLAIM = { sizes: ['persistence.size'], claim: (release: string) => release } as const;
const CERT_MANAGER = ['', 'webhook.', 'cainjector.'];
const CSI_DRIVER = 'secrets-store-csi-driver';

const named = (...names: string[]): Labels[] => names.map((name) => ({ 'app.kubernetes.io/name': name }));
const under = (parts: readonly string[], key: string): string[] => parts.map((part) => part + key);

/** As `helm create` writes a chart. */
const usual = (repository: string): ChartKeys => ({
  repositories: { 'image.repository': repository },
  pullSecrets: ['imagePullSecrets'],
  replicas: ['replicaCount'],
  resources: ['resources'],
});

/** As Agyn's library chart reads them. */
const library = (repository: string): ChartKeys => ({
  ...usual(repository),
  pullSecrets: [],
  pullSecretNames: ['global.imagePullSecrets'],
});

const ziti = (name: string, usualSize: string): ChartKeys => ({
  ...usual(`docker.io/openziti/${name}`),
  pullSecrets: ['image.pullSecrets'],
  replicas: ALWAYS_ONE,
  volume: { ...OWN_CLAIM, usualSize },
});

/** Where one of Agyn's services differs from the others. */
const SERVICES: Readonly<Record<string, Partial<ChartKeys>>> = {
  // Its Deployment takes names and its hook takes `{ name }`. The Deployment reads both keys, and so also gets a
  // second, garbled name, which the kubelet passes over.
  authorization: { pullSecrets: ['image.pullSecrets'] },
  // Some versions of these two have templates of their own.
  secrets: { pullSecrets: ['imagePullSecrets'] },
  threads: { pullSecrets: ['imagePullSecrets'] },
  'k8s-runner': { replicas: { because: 'a cluster has one runner, which manages all of its agent pods' } },
  'telegram-connector': { replicas: { because: 'Telegram lets only one client poll for a bot' } },
  'ziti-management': {
    replicas: { because: 'it runs under one Ziti identity, which it holds alone' },
    volume: { ...OWN_CLAIM, claim: (release) => `${release}-ziti-data` },
  },
};

const CHARTS: readonly (readonly [Omit<Chart, 'version'>, ChartKeys])[] = [
  [istioChart('base', ''), NO_PODS],
  [
    istioChart('istiod', ''),
    {
      // Injected proxies and the gateway's pods take their image from here too.
      registries: { 'global.hub': 'docker.io/istio' },
      pullSecretNames: ['global.imagePullSecrets'],
      replicas: ['pilot.replicaCount'],
      whenScaled: { pilot: { autoscaleEnabled: false } },
      hasBudget: true,
      resources: ['pilot.resources'],
    },
  ],
  [
    istioChart('gateway', ''),
    {
      pullSecrets: ['imagePullSecrets'],
      replicas: ['replicaCount'],
      whenScaled: { autoscaling: { enabled: false } },
      workloads: [INGRESS_SELECTOR],
      resources: ['resources'],
    },
  ],
  [
    argoChart('argo-cd', ''),
    {
      repositories: {
        'global.image.repository': 'quay.io/argoproj/argocd',
        'dex.image.repository': 'ghcr.io/dexidp/dex',
        'redis.image.repository': 'ecr-public.aws.com/docker/library/redis',
      },
      pullSecrets: ['global.imagePullSecrets'],
      replicas: ['server.replicas', 'repoServer.replicas'],
      workloads: named('argocd-server', 'argocd-repo-server'),
      resources: under(['controller.', 'server.', 'repoServer.'], 'resources'),
    },
  ],
  [
    jetstackChart('cert-manager', ''),
    {
      repositories: {
        'image.repository': 'quay.io/jetstack/cert-manager-controller',
        ...Object.fromEntries(
          ['webhook', 'cainjector', 'acmesolver', 'startupapicheck'].map((part) => [
            `${part}.image.repository`,
            `quay.io/jetstack/cert-manager-${part}`,
          ]),
        ),
      },
      pullSecrets: ['global.imagePullSecrets'],
      replicas: under(CERT_MANAGER, 'replicaCount'),
      workloads: named('cert-manager', 'webhook', 'cainjector'),
      resources: under(CERT_MANAGER, 'resources'),
    },
  ],
  [
    jetstackChart('trust-manager', ''),
    // The name of its package of certificates changes with each release of Debian.
    { ...usual(''), repositories: {}, registries: { imageRegistry: 'quay.io' }, workloads: [{ app: 'trust-manager' }] },
  ],
  [zitiChart('ziti-controller', ''), ziti('ziti-controller', '2Gi')],
  [zitiChart('ziti-router', ''), ziti('ziti-router', '50Mi')],
  [
    POSTGRES,
    {
      ...library('postgres'),
      replicas: { because: 'its chart does not replicate, so each pod would hold other data; use a managed database' },
      volume: { ...OWN_CLAIM, usualSize: '5Gi', claim: (release) => `data-${release}-0`, isTemplate: true },
    },
  ],
  [
    minioChart('minio', ''),
    {
      ...usual('quay.io/minio/minio'),
      repositories: { 'image.repository': 'quay.io/minio/minio', 'mcImage.repository': 'quay.io/minio/mc' },
      replicas: { because: 'it runs standalone, on one volume; use a managed object store' },
      volume: OWN_CLAIM,
    },
  ],
  [openfgaChart('openfga', ''), usual('openfga/openfga')],
  [
    natsChart('nats', ''),
    {
      repositories: {
        'container.image.repository': 'nats',
        'reloader.image.repository': 'natsio/nats-server-config-reloader',
      },
      pullSecretNames: ['global.image.pullSecretNames'],
      replicas: { because: 'it runs as one server, whose streams are not replicated' },
      resources: ['container.resources'],
      volume: {
        sizes: ['config.jetstream.fileStore.pvc.size', 'config.jetstream.fileStore.maxSize'],
        claim: (release) => `${release}-js-${release}-0`,
        isTemplate: true,
      },
    },
  ],
  [
    bitnamiChart('redis', ''),
    {
      registries: { 'global.imageRegistry': 'docker.io' },
      // Bitnami's charts refuse to install with an image from any other registry.
      whenMirrored: { global: { security: { allowInsecureImages: true } } },
      pullSecretNames: ['global.imagePullSecrets'],
      replicas: { because: 'it runs standalone, so each pod would have other subscribers' },
      resources: ['master.resources'],
    },
  ],
  [EKS_CHARTS.karpenterCrds, NO_PODS],
  [
    EKS_CHARTS.karpenter,
    {
      repositories: { 'controller.image.repository': 'public.ecr.aws/karpenter/controller' },
      pullSecrets: ['imagePullSecrets'],
      replicas: ['replicas'],
      hasBudget: true,
      resources: ['controller.resources'],
    },
  ],
  [EKS_CHARTS.loadBalancer, { ...usual('public.ecr.aws/eks/aws-load-balancer-controller'), usualReplicas: 2 }],
  [EKS_CHARTS.externalDns, { ...usual('registry.k8s.io/external-dns/external-dns'), replicas: ALWAYS_ONE }],
  [
    EKS_CHARTS.secretsStore,
    {
      repositories: {
        'image.repository': 'public.ecr.aws/aws-secrets-manager/secrets-store-csi-driver-provider-aws',
        [`${CSI_DRIVER}.linux.image.repository`]: 'registry.k8s.io/csi-secrets-store/driver',
        [`${CSI_DRIVER}.linux.crds.image.repository`]: 'registry.k8s.io/csi-secrets-store/driver-crds',
        [`${CSI_DRIVER}.linux.registrarImage.repository`]: 'registry.k8s.io/sig-storage/csi-node-driver-registrar',
        [`${CSI_DRIVER}.linux.livenessProbeImage.repository`]: 'registry.k8s.io/sig-storage/livenessprobe',
      },
      pullSecrets: ['imagePullSecrets', `${CSI_DRIVER}.imagePullSecrets`],
      replicas: { because: 'it runs one pod on each node' },
      resources: ['resources'],
    },
  ],
];

/** Changes the part of a release's values that its chart's keys are relative to. */
export function withinChart(
  values: JsonObject,
  { under: key }: ChartKeys,
  change: (part: JsonObject) => JsonObject,
): JsonObject {
  return key ? { ...values, [key]: change(objectAt(values, key)) } : change(values);
}

const KNOWN = CHARTS.map(([chart, keys]) => ({ id: chartId(chart), keys }));

/** Undefined for a chart of the user's own, whose keys we cannot know. */
export function chartKeysOf({ name, chart }: Pick<Component, 'name' | 'chart'>): ChartKeys | undefined {
  const original = { ...chart, repository: chart.copyOf ?? chart.repository };
  const keys = KNOWN.find(({ id }) => isChart(original, id))?.keys;
  if (keys || !isChart(original, chartId(agynChart(chart.name, '')))) return keys;
  const isPart = chart.name === 'agyn-platform';
  const service = isPart ? name : chart.name;
  return {
    ...library(`ghcr.io/agynio/${service}`),
    // A hook has the release's label too, and a budget cannot cover a Job.
    workloads: [{ 'app.kubernetes.io/name': service, 'app.kubernetes.io/instance': name }],
    ...(isPart && { under: name, pullSecretNames: ['image.pullSecrets'] }),
    ...(Object.hasOwn(SERVICES, service) && SERVICES[service]),
  };
}
