import { DataKubernetesNamespaceV1 } from '@cdktf/provider-kubernetes/lib/data-kubernetes-namespace-v1';
import { type Postcondition, TerraformResource } from 'cdktf';
import { literal } from '../constructs/encode';
import {
  IDENTITY_NAMESPACE,
  IDENTITY_RESOURCE,
  IDENTITY_VERSION,
  identityFile,
  NEWER_IDENTITY,
  notPinnedCluster,
  otherCluster,
  otherEnvironment,
} from '../model/cluster-identity';
import type { EnvironmentStack } from './environment-stack';

const must = (condition: string, message: string): Postcondition => ({
  condition: `\${${condition}}`,
  errorMessage: literal(`Refused: ${message}`),
});

/** The expression for the UID of the cluster that the stack's default provider names. */
export function clusterUidIn(stack: EnvironmentStack, postcondition?: Postcondition[]): string {
  const namespace = new DataKubernetesNamespaceV1(stack, 'cluster', {
    metadata: { name: IDENTITY_NAMESPACE },
    lifecycle: postcondition && { postcondition },
  });
  return `data.kubernetes_namespace_v1.${namespace.friendlyUniqueId}.metadata[0].uid`;
}

/** Records the expression `uid` in the stack's state on first apply, and refuses every later plan where it differs. */
export function recordIdentity(
  stack: EnvironmentStack,
  uid: string,
  refusal: string,
  more: readonly Postcondition[] = [],
): TerraformResource {
  const { environment } = stack;
  const postcondition = [
    must(`self.input.version <= ${IDENTITY_VERSION}`, NEWER_IDENTITY),
    must(`self.input.uid == ${uid}`, refusal),
    must(`self.input.environment == "${environment.name}"`, otherEnvironment(environment)),
    ...more,
  ];
  const record = new TerraformResource(stack, IDENTITY_RESOURCE, {
    terraformResourceType: 'terraform_data',
    lifecycle: { ignoreChanges: ['input'], postcondition },
  });
  record.addOverride('input', { version: IDENTITY_VERSION, environment: environment.name, uid: `\${${uid}}` });

  // No condition stops a destroy, which would find nothing on the other cluster and empty the state. An error does.
  const same = `terraform_data.${IDENTITY_RESOURCE}.input.uid == ${uid}`;
  stack.addOverride('locals.other_cluster', literal(`Refused: ${refusal.replaceAll('"', "'")}`));
  stack.addOverride('locals.same_cluster', `\${tobool(${same} ? "true" : local.other_cluster)}`);
  return record;
}

/** Fails every plan against another cluster than `cluster.uid` names, or than the state recorded on first apply. */
export function guardIdentity(stack: EnvironmentStack): TerraformResource {
  const { environment } = stack;
  const [pinned, refusal] = [environment.cluster.uid, otherCluster(environment)];
  const pin = pinned ? [must(`self.metadata[0].uid == "${pinned}"`, notPinnedCluster(environment))] : undefined;
  const uid = clusterUidIn(stack, pin);
  if (pinned || environment.state.backend !== 'kubernetes') return recordIdentity(stack, uid, refusal);

  stack.addOverride('locals.identity_file', literal(identityFile(environment)));
  const copy = 'try(jsondecode(file(local.identity_file)).uid, self.input.uid)';
  return recordIdentity(stack, uid, refusal, [must(`${copy} == self.input.uid`, refusal)]);
}
