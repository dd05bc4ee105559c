/** Ingress, as served by the controllers that proxy from their own pods. */
import { at, labelsAt, objectsAt, textAt } from '../../model/json';
import { qualified } from '../../model/objects';
import type { Cluster, Stored } from '../cluster';
import { best, distinctBy, indexBy, memoize } from '../cluster/collections';
import { unrenderedInstaller } from '../cluster/coverage';
import { INGRESS, ingressBackends, type RouteBackend } from '../cluster/ingress';
import { type Pod, pods } from '../cluster/pods';
import { portsBehind, type Service } from '../cluster/services';
import { flagOf } from '../cluster/workloads';
import { blocked, unknown } from '../trace/hop';
import type { Arrival, Entrance, Forward, RouteDialect } from '../trace/route';
import { exampleHost, namesTheGateway, toBackend } from './forwarding';

const INGRESS_CLASS = 'IngressClass.networking.k8s.io';
const NAME = 'app.kubernetes.io/name';

interface Controller {
  /** The label of its pods. */
  readonly label: readonly [key: string, value: string];
  /** What an IngressClass names it in `spec.controller`. */
  readonly controller: string;
  /** The class that it serves where the input has no IngressClass. */
  readonly className: string;
  /** The API groups of other kinds from which it takes routes. */
  readonly otherRoutes?: RegExp;
  readonly servesClassless?: boolean;
}

const CONTROLLERS: readonly Controller[] = [
  { label: [NAME, 'ingress-nginx'], controller: 'k8s.io/ingress-nginx', className: 'nginx' },
  {
    label: [NAME, 'nginx-ingress'],
    controller: 'nginx.org/ingress-controller',
    className: 'nginx',
    otherRoutes: /k8s\.nginx\.org$/,
  },
  {
    label: [NAME, 'traefik'],
    controller: 'traefik.io/ingress-controller',
    className: 'traefik',
    otherRoutes: /traefik|gateway\.networking/,
    servesClassless: true,
  },
  {
    label: [NAME, 'kubernetes-ingress'],
    controller: 'haproxy.org/ingress-controller/haproxy',
    className: 'haproxy',
    servesClassless: true,
  },
  {
    label: [NAME, 'kong'],
    controller: 'ingress-controllers.konghq.com/kong',
    className: 'kong',
    otherRoutes: /konghq|gateway\.networking/,
  },
  { label: ['istio', 'ingressgateway'], controller: 'istio.io/ingress-controller', className: 'istio' },
];

/** The Jobs and default backends of a controller's chart carry its name too. */
function controllerOf({ labels }: Pod): Controller | undefined {
  const controller = CONTROLLERS.find(({ label }) => labels[label[0]] === label[1]);
  return controller && !/webhook|backend|migration/.test(labels['app.kubernetes.io/component'] ?? '')
    ? controller
    : undefined;
}

function serves(cluster: Cluster, pod: Pod, controller: Controller, { object }: Stored): boolean {
  const flag = (name: string): string | undefined =>
    objectsAt(pod.spec, 'containers')
      .map((container) => flagOf(container, name))
      .find(Boolean);
  const isDefault = (each: Stored): boolean =>
    labelsAt(each.object, 'metadata', 'annotations')['ingressclass.kubernetes.io/is-default-class'] === 'true';
  const name =
    textAt(object, 'spec', 'ingressClassName') ??
    textAt(object, 'metadata', 'annotations', 'kubernetes.io/ingress.class') ??
    cluster.all(INGRESS_CLASS).find(isDefault)?.name;
  if (name === undefined) return controller.servesClassless === true || flag('watch-ingress-without-class') === 'true';
  const stated = textAt(cluster.get(INGRESS_CLASS, { name })?.object, 'spec', 'controller');
  return stated
    ? stated === (flag('controller-class') ?? controller.controller)
    : name === (flag('ingress-class') ?? controller.className);
}

/** One backend of one Ingress. `host` is `*` for a rule without a host, and for a default backend. */
interface Backend extends RouteBackend {
  readonly ingress: Stored;
  readonly host: string;
}

const backends = memoize((cluster: Cluster): Backend[] =>
  cluster.all(INGRESS).flatMap((ingress) =>
    ingressBackends(ingress).map((backend) => {
      const rule = backend.field[1] === 'rules' ? at(ingress.object, ...backend.field.slice(0, 3)) : undefined;
      return { ...backend, ingress, host: textAt(rule, 'host')?.toLowerCase() || '*' };
    }),
  ),
);

const byHost = memoize((cluster: Cluster) => indexBy(backends(cluster), ({ host }) => host));

/** The ports on which a controller serves HTTP and HTTPS. */
const listeningPorts = (cluster: Cluster, pod: Pod): number[] =>
  [80, 443].flatMap((port) => portsBehind(cluster, pod, port));

function route(cluster: Cluster, { pod, port, host }: Arrival): Forward[] | undefined {
  const controller = controllerOf(pod);
  if (!controller || !listeningPorts(cluster, pod).includes(port)) return undefined;
  // An Ingress's wildcard stands for exactly one label.
  const patterns = [host, host.replace(/^[^.]+/, '*'), '*'];
  const served = patterns
    .flatMap((pattern) => byHost(cluster).get(pattern) ?? [])
    .filter(({ ingress }) => serves(cluster, pod, controller, ingress));
  const taken = best(served, (backend) => -patterns.indexOf(backend.host));
  if (taken.length > 0) {
    return distinctBy(taken, (backend) => `${qualified(backend)} ${backend.port}`).map((backend) => ({
      ...toBackend(cluster, `${backend.ingress.title} sends ${host} to`, backend, {
        origin: backend.ingress.origin,
        field: backend.field,
      }),
      byUrl: true,
    }));
  }
  // Istio's gateway has a dialect of its own, which explains a miss better.
  if (controller.className === 'istio' || namesTheGateway(cluster, pod, host)) return undefined;
  const kind = cluster.kinds.find((each) => controller.otherRoutes?.test(each));
  const other = kind ? `a ${kind}` : unrenderedInstaller(cluster, pod.namespace);
  const near = byHost(cluster).get(host)?.[0]?.ingress;
  const message = `no Ingress that ${pod.title} serves is for ${host}${near ? `; ${near.title} is of another class` : ''}`;
  return [
    {
      hop: other
        ? unknown('route', `${message}, but ${other} may route it`)
        : blocked('route', message, { source: near }),
    },
  ];
}

const byService = memoize((cluster: Cluster) => indexBy(backends(cluster), qualified));

const controllerPods = memoize((cluster: Cluster) =>
  pods(cluster).flatMap((pod) => {
    const controller = pod.state !== 'stopped' && controllerOf(pod);
    return controller ? { pod, controller } : [];
  }),
);

function entrances(cluster: Cluster, service: Service): Entrance[] {
  return (byService(cluster).get(qualified(service)) ?? []).flatMap(({ ingress, host }) =>
    controllerPods(cluster)
      .filter(({ pod, controller }) => serves(cluster, pod, controller, ingress))
      .flatMap(({ pod }) => listeningPorts(cluster, pod).map((port) => ({ pod, port, host: exampleHost(host) }))),
  );
}

export const ingress: RouteDialect = { reads: [INGRESS, INGRESS_CLASS], route, entrances };
