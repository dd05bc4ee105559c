import { resolve } from 'node:path';
import { LocalBackend, TerraformStack } from 'cdktf';
import {
  ClusterProviders,
  HelmRelease,
  istioChart,
  K3sDnsRewrites,
  Manifests,
  mirrored,
  Namespace,
  promiseFlows,
  Routes,
  ServiceLookup,
  WorkloadEgress,
} from 'cdktf-underlay';
import type { Construct } from 'constructs';
import { CLIENT, GATEWAY, HOST, INGRESS, LEDGER } from './facts';
import { deployment, serviceFor } from './workloads';

const ISTIO_VERSION = '1.28.0';

/** Each cluster has its own state, so that a trial in the sandbox cannot overwrite the record of a real one. */
class ContextStack extends TerraformStack {
  constructor(scope: Construct, id: string, context: string) {
    super(scope, id);
    new LocalBackend(this, { path: resolve(`${encodeURIComponent(context)}.${id}.tfstate`) });
    new ClusterProviders(this, 'providers', { context });
  }
}

/** Istio and its ingress gateway. */
export class EdgeStack extends ContextStack {
  constructor(scope: Construct, id: string, { context, mirror }: { context: string; mirror?: string }) {
    super(scope, id, context);
    const { namespace } = INGRESS.service;
    let previous: Namespace | HelmRelease = new Namespace(this, 'namespace', { name: namespace });
    for (const [name, chart] of [
      ['istio-base', 'base'],
      ['istiod', 'istiod'],
      [INGRESS.service.name, 'gateway'],
    ] as const) {
      previous = new HelmRelease(this, name, {
        name,
        namespace,
        chart: mirrored(istioChart(chart, ISTIO_VERSION), mirror),
        dependsOn: [previous],
      });
    }
  }
}

/** The ledger behind an SNI route, and a client that may reach the gateway and nothing else. */
export class LedgerStack extends ContextStack {
  constructor(scope: Construct, id: string, { context }: { context: string }) {
    super(scope, id, context);
    const ingress = new ServiceLookup(this, 'ingress', { service: INGRESS.service, stack: 'edge' });

    const { name, namespace } = LEDGER.service;
    new Manifests(this, 'ledger', {
      name,
      namespace,
      objects: [deployment(name, LEDGER.pods.selector), serviceFor(LEDGER)],
      dependsOn: [new Namespace(this, 'ledger-namespace', { name: namespace })],
    });
    new Routes(this, 'routes', {
      name: 'routes',
      namespace: GATEWAY.namespace,
      gateways: [GATEWAY],
      routes: [{ name, gateway: GATEWAY, host: HOST, to: LEDGER.service }],
    });
    new K3sDnsRewrites(this, 'dns', { rewrites: [{ host: HOST, service: INGRESS.service }] });

    const policy = new WorkloadEgress(this, 'egress', {
      name: 'default-deny',
      namespace: CLIENT.namespace,
      podSelector: {},
      destinations: [INGRESS],
      lookups: [ingress],
      dependsOn: [new Namespace(this, 'client-namespace', { name: CLIENT.namespace })],
    });
    new Manifests(this, 'client', {
      name: CLIENT.workload,
      namespace: CLIENT.namespace,
      objects: [deployment(CLIENT.workload, { app: CLIENT.workload })],
      dependsOn: [policy],
    });

    const to = { host: HOST, port: INGRESS.service.port };
    promiseFlows(this, { name: 'invoicing', expect: 'reachable', from: CLIENT, to, endpoint: LEDGER });
  }
}
