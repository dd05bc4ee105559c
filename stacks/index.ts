import type { Construct } from 'constructs';
import { platformOf } from '../profiles/agyn/platform';
import { AppsStack } from './apps';
import { ClusterStack } from './cluster';
import { CLUSTER_KINDS } from './cluster-kinds';
import { DepsStack } from './deps';
import type { EnvironmentStack, StackProps } from './environment-stack';
import { PlatformStack } from './platform';
import { SystemStack } from './system';
import { ZitiStack } from './ziti';

/** Every stack of an environment, in boot order, each under its own name. */
export function addStacks(scope: Construct, props: StackProps): EnvironmentStack[] {
  const shared = { ...props, platform: props.platform ?? platformOf(props.environment, props.services) };
  const hasClusterStack = CLUSTER_KINDS[props.environment.cluster.kind].cluster?.(props.environment) !== undefined;
  return [
    ...(hasClusterStack ? [new ClusterStack(scope, 'cluster', shared)] : []),
    new SystemStack(scope, 'system', shared),
    new DepsStack(scope, 'deps', shared),
    new ZitiStack(scope, 'ziti', shared),
    new PlatformStack(scope, 'platform', shared),
    new AppsStack(scope, 'apps', shared),
  ];
}
