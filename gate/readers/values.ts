/** Rewrites of data of unknown shape. */
import { isList, isObject, type Json, type JsonObject, merge } from '../../model/json';

/** Passes each string through `change`, with the key that holds it or its list. */
export function mapText(value: Json, change: (text: string, key: string) => Json, key = ''): Json {
  if (typeof value === 'string') return change(value, key);
  if (isList(value)) return value.map((item) => mapText(item, change, key));
  return isObject(value) ? mapEntries(value, (item, name) => mapText(item, change, name)) : value;
}

export function mapEntries(object: JsonObject, change: (value: Json, key: string) => Json | undefined): JsonObject {
  const entries: [string, Json][] = [];
  for (const [key, value] of Object.entries(object)) {
    const changed = value === undefined ? undefined : change(value, key);
    if (changed !== undefined) entries.push([key, changed]);
  }
  return Object.fromEntries(entries);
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
