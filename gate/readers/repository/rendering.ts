/** What a folder, a chart or an installer yields. */
import { InputError, OperationError } from '../../../model/errors';
import { hasPlaceholder } from '../../../model/symbols';
import { concatMap } from '../../cluster/collections';
import type { Located, LocatedRelease, Origin, UnrenderedSource } from '../../input';

export interface Rendering {
  readonly objects: readonly Located[];
  readonly releases: readonly LocatedRelease[];
  readonly unrendered: readonly UnrenderedSource[];
  /** The files that went into it, which are then not read on their own. A chart goes by its `Chart.yaml`. */
  readonly files: readonly string[];
}

export const NOTHING: Rendering = { objects: [], releases: [], unrendered: [], files: [] };

export function joined(parts: readonly Partial<Rendering>[]): Rendering {
  return {
    objects: concatMap(parts, ({ objects = [] }) => objects),
    releases: parts.flatMap(({ releases = [] }) => releases),
    unrendered: parts.flatMap(({ unrendered = [] }) => unrendered),
    files: parts.flatMap(({ files = [] }) => files),
  };
}

/** Who asks for a rendering: the installer, or else the folder itself. */
export interface Requester {
  readonly subject: string;
  readonly origin: Origin;
  /** The namespace that its objects go to, if that is known. */
  readonly namespace?: string;
  /** Whether a controller renders the same in a cluster, so that a failure here is a failure there. */
  readonly isDeployed?: boolean;
}

export function gap({ subject, origin, namespace }: Requester, reason: string): Rendering {
  const namespaces = namespace && !hasPlaceholder(namespace) ? [namespace] : undefined;
  return { ...NOTHING, unrendered: [{ subject, reason, namespaces, origin }] };
}

/** A gap that comes from a fault in the source, and so is reported as a finding too. */
export function failure(requester: Requester, reason: string): Rendering {
  const severity = requester.isDeployed ? 'error' : 'warning';
  return { ...NOTHING, unrendered: gap(requester, reason).unrendered.map((source) => ({ ...source, severity })) };
}

/** Whether an error is about a source or a tool, rather than a fault of ours. */
export function isRefusal(error: unknown): error is InputError | OperationError {
  return error instanceof InputError || error instanceof OperationError;
}
