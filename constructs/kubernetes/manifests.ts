import { isDeepStrictEqual } from 'node:util';
import type { HelmProvider } from '@cdktf/provider-helm/lib/provider';
import type { Release } from '@cdktf/provider-helm/lib/release';
import { AssetType, TerraformAsset, TerraformStack, Token } from 'cdktf';
import { Construct } from 'constructs';
import { InputError } from '../../model/errors';
import { mirroredObject } from '../../model/image';
import { isKubeObject, type KubeObject } from '../../model/objects';
import { packagePath } from '../../model/package';
import type { WaitTarget } from '../../model/progress';
import { addressOf } from '../core/address';
import { lazyText } from '../core/lazy';
import { registerObjects } from '../data-guard/inventory';
import { imageSettingsOf } from '../declare';
import { expression, yamlTemplate } from '../encode';
import { claimNames } from './claims';
import { type HelmProps, releaseConfig, SparseRelease } from './helm-release';
import { type Awaitable, whenReady, type WaitProps } from './readiness';

/** Kinds that report readiness in a way that Helm does not wait for. */
const AWAITED = ['argoproj.io/Application', 'batch/Job', 'cert-manager.io/Certificate'];

/** One copy per stack, at a relative path: a changed path would update every release. */
function chartPath(scope: Construct): string {
  const stack = TerraformStack.of(scope);
  const existing = stack.node.tryFindChild('objects');
  if (existing instanceof TerraformAsset) return existing.path;
  const props = { path: packagePath('charts/objects'), type: AssetType.DIRECTORY, assetHash: 'chart' };
  return new TerraformAsset(stack, 'objects', props).path;
}

const mirroredIn = (scope: Construct, objects: readonly KubeObject[]): KubeObject[] =>
  objects.map((object) => mirroredObject(object, imageSettingsOf(scope)));

/** The properties of `Manifests`. */
export interface ManifestsProps extends HelmProps, WaitProps {
  /** An object that names no namespace gets the release's. */
  readonly objects: readonly KubeObject[];
}

/**
 * Any Kubernetes objects, as one Helm release of a small local chart. Unlike `kubernetes_manifest`, it plans before
 * the cluster or the CRDs exist. It is ready when its workloads, Applications, Jobs and Certificates are.
 */
export class Manifests extends Construct implements Awaitable {
  readonly resource: Release;
  readonly objects: readonly KubeObject[];
  readonly waitTargets: readonly WaitTarget[];
  readonly revision: string;
  readonly provider?: HelmProvider;
  readonly fqn: string;

  constructor(scope: Construct, id: string, props: ManifestsProps) {
    super(scope, id);
    const nameless = props.objects.findIndex((object) => !isKubeObject(object));
    if (nameless >= 0) {
      throw new InputError(`${this.node.path}: objects[${nameless}] needs an apiVersion, a kind and a metadata.name`);
    }
    this.objects = mirroredIn(this, props.objects);
    claimNames(this, { objects: props.objects, provider: props.provider });
    this.resource = new SparseRelease(this, 'Default', {
      ...releaseConfig(this, props, { objects: this.objects }),
      chart: chartPath(this),
      // Helm would fetch the cluster's whole schema for each release. The gate's strict dry run does more.
      disableOpenapiValidation: true,
    });
    this.waitTargets = props.objects
      .filter(({ apiVersion, kind }) => AWAITED.includes(`${apiVersion.split('/')[0]}/${kind}`))
      .map(({ apiVersion, kind, metadata: { name, namespace = props.namespace } }) => ({
        apiVersion,
        kind,
        namespace,
        name,
      }));
    registerObjects(this.resource, () => props.objects);
    this.revision = Token.asString(expression(this, `sha256(${addressOf(this.resource)}.values[0])`));
    this.provider = props.provider;
    const { waitTargets, revision, provider } = this;
    this.fqn = whenReady(this, { fqn: this.resource.fqn, waitTargets, revision, provider }, props);
  }
}

/** A release whose objects are asked for at synthesis, because later calls may add to them. */
export class LazyManifests extends Manifests {
  constructor(scope: Construct, id: string, props: HelmProps, objects: () => readonly KubeObject[]) {
    super(scope, id, { ...props, objects: [] });
    // One synthesis asks three times, and nearly always for the same objects.
    let last: { readonly objects: readonly KubeObject[]; readonly values: string } | undefined;
    const produce = (): string => {
      const now = mirroredIn(this, objects());
      if (!last || !isDeepStrictEqual(last.objects, now))
        last = { objects: now, values: yamlTemplate({ objects: now }) };
      return last.values;
    };
    this.resource.values = [lazyText(produce)];
    registerObjects(this.resource, objects);
  }
}
