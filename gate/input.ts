/** What the readers produce and the rules judge. */
import type { ChartContract } from '../model/contract';
import type { ClusterFacts } from '../model/declarations';
import type { Flow } from '../model/flow';
import type { KubeObject, ObjectName } from '../model/objects';
import type { Release } from '../model/release';

export interface Origin {
  readonly file?: string;
  /** The line of the object, or of a field in it. Positions are slow to find, so only findings ask. */
  readonly line?: (field?: readonly (string | number)[]) => number | undefined;
  /** The construct path, or the Terraform address in a plan. */
  readonly path?: string;
  readonly stack?: string;
  /** The stack's place in the boot order. */
  readonly order?: number;
  /** For what a chart yields: the release, and whether Helm rendered it or its contract stood in. */
  readonly chart?: { readonly release: string; readonly from: 'helm' | 'contract' };
  /** Read from a running cluster, so that its addresses are today's. */
  readonly live?: boolean;
}

export interface Located {
  /** Its strings may hold placeholders, as `model/symbols.ts` defines them. */
  readonly object: KubeObject;
  readonly origin: Origin;
}

export interface LocatedRelease {
  readonly release: Release;
  readonly origin: Origin;
  /** False where neither a pulled chart nor a contract says what it yields, so its objects are out of sight. */
  readonly expanded: boolean;
}

export interface GateInput {
  readonly objects: readonly Located[];
  readonly flows?: readonly (Flow & { readonly origin?: Origin })[];
  readonly releases?: readonly LocatedRelease[];
  readonly contracts?: readonly ChartContract[];
  readonly cluster?: ClusterFacts;
  /** Secrets that a Job or a controller creates. */
  readonly runtimeSecrets?: readonly ObjectName[];
  /** `chartId@version` of the pins that their repository was found not to have. */
  readonly unpublished?: readonly string[];
  /** Terraform resources whose object only Terraform can work out. */
  readonly unread?: readonly Origin[];
}
