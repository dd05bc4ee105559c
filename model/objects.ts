import { isObject, type JsonObject, type Labels, textAt } from './json';

/** The `metadata` of a Kubernetes object. */
export type Metadata = JsonObject & {
  readonly name: string;
  readonly namespace?: string;
  readonly labels?: Labels;
  readonly annotations?: Labels;
};

/** A Kubernetes object of any kind. */
export type KubeObject = JsonObject & {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: Metadata;
};

/** The namespace and name of an object. */
export interface ObjectName {
  readonly namespace: string;
  readonly name: string;
}

/** Kubernetes puts this label on every namespace. */
export const NAMESPACE_LABEL = 'kubernetes.io/metadata.name';

const isWord = (value: unknown): boolean => typeof value === 'string' && value !== '';

/** Whether the value has an API version, a kind and a name. */
export function isKubeObject(value: unknown): value is KubeObject {
  return (
    isObject(value) &&
    isWord(value.apiVersion) &&
    isWord(value.kind) &&
    isObject(value.metadata) &&
    isWord(value.metadata.name)
  );
}

/** The API group; empty for the core group. */
export function groupOf({ apiVersion }: Pick<KubeObject, 'apiVersion'>): string {
  return apiVersion.slice(0, Math.max(0, apiVersion.indexOf('/')));
}

/** `namespace/name`, or the name alone where there is no namespace. */
export function qualified({ namespace, name }: { readonly namespace?: string; readonly name: string }): string {
  return namespace ? `${namespace}/${name}` : name;
}

/** How messages name an object: `Service ziti/ziti-router-edge`. */
export function titleOf({ kind, metadata }: KubeObject): string {
  return `${kind} ${qualified(metadata)}`;
}

/** Whether an object or a pod template has all of these labels. */
export function hasLabels(object: JsonObject, labels: Labels): boolean {
  return Object.entries(labels).every(([key, value]) => textAt(object, 'metadata', 'labels', key) === value);
}
