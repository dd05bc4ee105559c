import { CRD } from '../../../model/kinds';
import { definedKind, type Stored } from '../../cluster';
import { earlierApplication, earlierStack, type Ordering } from '../../cluster/boot-order';
import { type BuiltInRule, finding } from '../rule';

export const crdOrder: BuiltInRule = {
  id: 'crd-order',
  why: 'On a new cluster, a resource cannot be applied before the CRD that defines its kind.',
  reports: `A resource comes in an earlier stack than its CRD. It is a warning where the resource comes in an earlier
    Argo CD Application, by sync wave, or in a Flux Kustomization or HelmRelease that the CRD's depends on, because a
    retry may get past that.`,
  ignores: 'Any order within one Application: Argo CD moves a CRD ahead of its first resource.',
  fix: 'Move the CRD to an earlier stack or Application, or the resource to a later one.',
  check: (cluster) =>
    cluster.all(CRD).flatMap((crd) => {
      const copies = cluster.definitionsOf(CRD, crd);
      return cluster.all(definedKind(crd.object)).flatMap((resource) => {
        const orderOf = (copy: Stored): Ordering | undefined =>
          earlierStack(resource, copy) ?? earlierApplication(cluster, resource, copy);
        // One copy of the CRD that comes in time is enough.
        const order = copies.every(orderOf) && orderOf(crd);
        if (!order) return [];
        const message = `comes in ${order.early}, but its CRD ${crd.name} only in ${order.late}; move one of them`;
        return finding(resource, message, undefined, earlierStack(resource, crd) ? 'error' : 'warning');
      });
    }),
};
