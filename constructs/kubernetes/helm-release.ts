import type { HelmProvider } from '@cdktf/provider-helm/lib/provider';
import { Release, type ReleaseConfig } from '@cdktf/provider-helm/lib/release';
import type { ITerraformDependable } from 'cdktf';
import { Construct } from 'constructs';
import type { JsonObject } from '../../model/json';
import { requireForm } from '../../model/names';
import type { Chart } from '../../model/release';
import { localDependencies } from '../core/stack';
import { declare } from '../declare';
import { literal, yamlTemplate } from '../encode';
import { claimNames } from './claims';
import type { Ordered } from './readiness';

/** What every construct that is one Helm release takes. */
export interface HelmProps extends Ordered {
  readonly name: string;
  /** It must exist. */
  readonly namespace: string;
  /** @default 600 */
  readonly timeoutSeconds?: number;
  /** Left out: the stack's default Helm provider. */
  readonly provider?: HelmProvider;
}

export function releaseConfig(owner: Construct, props: HelmProps, values: JsonObject): Omit<ReleaseConfig, 'chart'> {
  requireForm('releaseName', props.name, `${owner.node.path}: the release's name`);
  requireForm('label', props.namespace, `${owner.node.path}: namespace`);
  claimNames(owner, { release: props, provider: props.provider });
  return {
    name: literal(props.name),
    namespace: literal(props.namespace),
    values: [yamlTemplate(values)],
    timeout: props.timeoutSeconds ?? 600,
    // A first install that times out stays in the cluster but not in state; this lets the next apply take it up.
    upgradeInstall: true,
    maxHistory: 3,
    provider: props.provider,
    dependsOn: localDependencies(owner, props.dependsOn),
  };
}

/** CDKTF searches each of a release's fifty attributes for tokens several times, so those that are not set are left out. */
export class SparseRelease extends Release {
  protected override synthesizeAttributes(): Record<string, unknown> {
    return Object.fromEntries(Object.entries(super.synthesizeAttributes()).filter(([, value]) => value !== undefined));
  }
}

/** The properties of a `HelmRelease`. */
export interface HelmReleaseProps extends HelmProps {
  readonly chart: Chart;
  /** Text arrives unchanged, and tokens may stand anywhere. */
  readonly values?: JsonObject;
}

/** A chart that Helm installs directly. It is ready when its workloads are. */
export class HelmRelease extends Construct implements ITerraformDependable {
  readonly resource: Release;
  readonly fqn: string;

  constructor(scope: Construct, id: string, props: HelmReleaseProps) {
    super(scope, id);
    this.resource = new SparseRelease(this, 'Default', {
      ...releaseConfig(this, props, props.values ?? {}),
      repository: literal(props.chart.repository),
      chart: literal(props.chart.name),
      version: literal(props.chart.version),
    });
    if (props.chart.copyOf) declare(this, { chartCopies: [props.chart] });
    this.fqn = this.resource.fqn;
  }
}
