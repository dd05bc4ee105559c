/** A lookup from each key that `keysOf` gives an item to the items that have it, in their order. */
export function indexBy<T>(items: Iterable<T>, keysOf: (item: T) => string | readonly string[]): Map<string, T[]> {
  const index = new Map<string, T[]>();
  for (const item of items) {
    const keys = keysOf(item);
    if (typeof keys === 'string') append(index, keys, item);
    // An item that gives one key twice is listed once.
    else for (const key of keys) if (index.get(key)?.at(-1) !== item) append(index, key, item);
  }
  return index;
}

/** Adds an item to the list that `index` holds under `key`. */
export function append<K, T>(index: Map<K, T[]>, key: K, item: T): void {
  const group = index.get(key);
  if (group) group.push(item);
  else index.set(key, [item]);
}

/** As `flatMap`, which in Node 20 is several times slower for each item that it yields. */
export function concatMap<T, U>(items: readonly T[], listOf: (item: T) => readonly U[]): U[] {
  const all: U[] = [];
  const add = (each: U): number => all.push(each);
  items.forEach((item) => listOf(item).forEach(add));
  return all;
}

/**
 * As `map`, for code that runs for each flow or workload. In Node 20, `map` returns another kind of array once its
 * caller is optimized, so every function that reads the result has to be optimized again.
 */
export function mapped<T, U>(items: readonly T[], valueOf: (item: T) => U): U[] {
  const values = new Array<U>(items.length);
  items.forEach((item, place) => (values[place] = valueOf(item)));
  return values;
}

/** The first item for each key. */
export function distinctBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  const first = new Map<string, T>();
  for (const item of items) {
    const key = keyOf(item);
    if (!first.has(key)) first.set(key, item);
  }
  return [...first.values()];
}

/** The items that tie for the highest score. */
export function best<T>(items: readonly T[], scoreOf: (item: T) => number): T[] {
  if (items.length < 2) return items.slice();
  const scores = items.map((item) => scoreOf(item));
  const top = scores.reduce((highest, score) => Math.max(highest, score));
  return items.filter((_, index) => scores[index] === top);
}

/** Orders text the same way in every locale. */
export function compare(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

/** A short list for a message: `a, b, c and 4 more`. */
export function listed(items: readonly (string | number)[], most = 4): string {
  const distinct = [...new Set(items)];
  const rest = distinct.length - most;
  return distinct.slice(0, most).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Computes once for each owner, and only when first asked. */
export function memoize<K extends object, T>(compute: (owner: K) => T): (owner: K) => T {
  const known = new WeakMap<K, { value: T }>();
  return (owner) => {
    let entry = known.get(owner);
    if (!entry) known.set(owner, (entry = { value: compute(owner) }));
    return entry.value;
  };
}

/** What `cache` holds under `key`, computed and kept if it holds nothing yet. */
export function cached<K, T>(cache: Map<K, T>, key: K, compute: () => T): T {
  let value = cache.get(key);
  if (value === undefined) cache.set(key, (value = compute()));
  return value;
}
