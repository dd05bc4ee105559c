/** Readers for data of unknown shape. Each gives an empty answer where the path leads to something else. */

export type Json = string | number | boolean | null | readonly Json[] | JsonObject;

/** A key that holds `undefined` counts as absent. */
export interface JsonObject {
  readonly [key: string]: Json | undefined;
}

/** Text by key, as in labels and annotations. */
export type Labels = Readonly<Record<string, string>>;

/** The keys and list indexes that lead into a JSON value. */
export type JsonPath = readonly (string | number)[];

/** Looks at the top level only: meant for what a JSON or YAML parser returned. */
export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Whether the value is a list. Its items are not checked. */
export function isList(value: unknown): value is readonly Json[] {
  return Array.isArray(value);
}

const isLabels = (value: JsonObject): value is Labels => Object.values(value).every((item) => typeof item === 'string');

function follow(value: unknown, path: JsonPath): Json | undefined {
  let current: Json | undefined = isObject(value) || isList(value) ? value : undefined;
  for (let depth = 0; depth < path.length; depth++) {
    if (typeof current !== 'object' || current === null) return undefined;
    const key = path[depth] ?? '';
    if (isList(current)) current = typeof key === 'number' ? current[key] : undefined;
    else current = Object.hasOwn(current, key) ? current[key] : undefined;
  }
  return current;
}

/** The value at a path, or undefined. */
export function at(value: unknown, ...path: JsonPath): Json | undefined {
  return follow(value, path);
}

/** The text at a path, or undefined. */
export function textAt(value: unknown, ...path: JsonPath): string | undefined {
  const found = follow(value, path);
  return typeof found === 'string' ? found : undefined;
}

/** The number at a path, or undefined. */
export function numberAt(value: unknown, ...path: JsonPath): number | undefined {
  const found = follow(value, path);
  return typeof found === 'number' ? found : undefined;
}

/** The list at a path, or an empty one. */
export function listAt(value: unknown, ...path: JsonPath): readonly Json[] {
  const found = follow(value, path);
  return isList(found) ? found : [];
}

/** The object at a path, or an empty one. */
export function objectAt(value: unknown, ...path: JsonPath): JsonObject {
  const found = follow(value, path);
  return isObject(found) ? found : {};
}

/** The objects in the list at a path. */
export function objectsAt(value: unknown, ...path: JsonPath): JsonObject[] {
  const found = follow(value, path);
  return isList(found) ? found.filter(isObject) : [];
}

/** The strings in the list at a path. */
export function textsAt(value: unknown, ...path: JsonPath): string[] {
  return listAt(value, ...path).filter((item) => typeof item === 'string');
}

/** The scalar entries of the object at a path, as text. */
export function labelsAt(value: unknown, ...path: JsonPath): Labels {
  const found = objectAt(follow(value, path));
  if (isLabels(found)) return found;
  const entries = Object.entries(found).filter(([, item]) => item !== undefined && typeof item !== 'object');
  return Object.fromEntries(entries.map(([key, item]) => [key, String(item)]));
}

/** Merges as Helm merges values: maps key by key, all else replaced. */
export function merge(base: JsonObject, override: JsonObject): JsonObject {
  const merged = Object.entries(override)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]): [string, Json | undefined] => {
      const under = at(base, key);
      return [key, isObject(under) && isObject(value) ? merge(under, value) : value];
    });
  return Object.fromEntries([...Object.entries(base), ...merged]);
}

function withSortedKeys(value: unknown): unknown {
  if (isList(value)) return value.map(withSortedKeys);
  if (!isObject(value) || typeof value.toJSON === 'function') return value;
  return Object.fromEntries(
    Object.keys(value)
      .sort()
      .map((key) => [key, withSortedKeys(value[key])]),
  );
}

/** JSON with sorted keys, so that equal values give equal text. */
export function canonical(value: unknown): string {
  return JSON.stringify(withSortedKeys(value));
}
