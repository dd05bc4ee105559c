/** A chart's values, combined as Helm combines them. */
import { at, isList, isObject, type Json, type JsonObject, merge, textAt } from './json';

const VARIABLE_LISTS = ['env', 'extraEnvVars'];

/**
 * Lays a user's values over ours as Helm would, except that lists of environment variables merge by name:
 * adding one variable must not drop the database URL or the underlay's addresses.
 */
export function overlayValues(ours: JsonObject, theirs: JsonObject = {}): JsonObject {
  const combine = (key: string, over: Json | undefined): Json | undefined => {
    const under = at(ours, key);
    if (isObject(under) && isObject(over)) return overlayValues(under, over);
    if (over === undefined) return under;
    if (!VARIABLE_LISTS.includes(key) || !isList(under) || !isList(over)) return over;
    const replaced = new Set(over.map((variable) => textAt(variable, 'name')));
    return [...under.filter((variable) => !replaced.has(textAt(variable, 'name'))), ...over];
  };
  const combined = Object.entries(theirs).map(([key, value]) => [key, combine(key, value)] as const);
  return Object.fromEntries([...Object.entries(ours), ...combined]);
}

/** A value as Helm's `--set` types it. */
export function typedAsHelm(text: string): Json {
  return /^(true|false|null|0|-?[1-9]\d{0,14})$/.test(text) ? JSON.parse(text) : text;
}

/** The values after Helm's `--set name=value`, where the name is such as `a.b[0].c\.d`. */
export function withSetting(values: JsonObject, name: string, value: Json): JsonObject {
  const keys = Array.from(name.matchAll(/\[(\d{1,3})\]|(?:\\.|[^.[\\]){1,253}/g), ([key, index]) =>
    index === undefined ? key.replace(/\\(.)/g, '$1') : Number(index),
  );
  const set = (under: Json | undefined, [key, ...rest]: readonly (string | number)[]): Json => {
    if (key === undefined) return value;
    if (typeof key === 'string') {
      const map = isObject(under) ? under : {};
      return merge(map, { [key]: set(Object.hasOwn(map, key) ? map[key] : undefined, rest) });
    }
    const list = isList(under) ? under : [];
    return Array.from({ length: Math.max(list.length, key + 1) }, (_, index) =>
      index === key ? set(list[index], rest) : (list[index] ?? null),
    );
  };
  const result = set(values, keys.slice(0, 32));
  return isObject(result) ? result : values;
}
