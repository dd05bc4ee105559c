import { at, canonical, isList, isObject, type Json, type JsonObject, objectAt } from '../../../model/json';
import { hasPlaceholder } from '../../../model/symbols';
import { type Field, positionOf, type Stored } from '../../cluster';
import { finding, type BuiltInRule } from '../rule';

/** What a cluster fills in by itself. A name and namespace are equal by now, and one object has many API versions. */
function content({ object }: Stored): JsonObject {
  const { labels, annotations, finalizers } = objectAt(object, 'metadata');
  const metadata = { labels: labels ?? {}, annotations: annotations ?? {}, finalizers };
  return { ...object, apiVersion: undefined, status: undefined, metadata };
}

function firstDifference(a: Json | undefined, b: Json | undefined): Field | undefined {
  const bothLists = isList(a) && isList(b);
  if (!bothLists && !(isObject(a) && isObject(b)))
    return canonical(a ?? null) === canonical(b ?? null) ? undefined : [];
  for (const key of new Set([...Object.keys(a), ...Object.keys(b)].sort())) {
    const step = bothLists ? Number(key) : key;
    const below = firstDifference(at(a, step), at(b, step));
    if (below) return [step, ...below];
  }
  return undefined;
}

function whereIs(stored: Stored): string {
  const { file, line, path } = positionOf(stored);
  const { chart } = stored.origin;
  return chart
    ? `by release ${chart.release}`
    : (path ?? file)
      ? `at ${path ?? (line ? `${file}:${line}` : file)}`
      : 'elsewhere';
}

export const nameCollision: BuiltInRule = {
  id: 'name-collision',
  why: 'A cluster stores one object under a name, so the last apply undoes the others.',
  reports: `Two definitions of one stored object differ. An object is known by its group, kind, name and, if the kind
    has one, namespace.`,
  ignores: 'Identical copies, and names that hold a variable.',
  fix: 'Define the object once, or give each definition its own name.',
  check: (cluster) =>
    cluster.redefined.flatMap((definitions) => {
      const [last, ...earlier] = definitions.filter(({ origin }) => !origin.live).reverse();
      // One variable in a name may stand for different values in different places.
      if (!last || earlier.length === 0 || hasPlaceholder(last.title)) return [];
      const rivals = earlier.flatMap((other) => {
        const field = firstDifference(content(last), content(other));
        return field ? { other, field } : [];
      });
      const [first] = rivals;
      if (!first) return [];
      const more = rivals.length > 1 ? ` (and ${rivals.length - 1} more times)` : '';
      const advice = 'define it once, or give each its own name';
      const message = `is also defined ${whereIs(first.other)}${more}, with another ${first.field.join('.')}; ${advice}`;
      return finding(last, message, first.field);
    }),
};
