/** Every image that an input runs, for mirroring and scanning. */
import { isImageName, mirroredImage, originalImage, qualifiedImage } from '../model/image';
import { qualified } from '../model/objects';
import { clusterOf } from './cluster';
import { compare } from './cluster/collections';
import type { GateInput } from './input';
import { imageUses, unseenReleases } from './rules/releases/images';
import { startedImages } from './rules/releases/started-images';

export interface ImageList {
  /** As the cluster pulls them, each with its registry. */
  readonly images: readonly string[];
  /** For each of those that is in a mirror, the image that it is a copy of. */
  readonly sources: Readonly<Record<string, string>>;
  /** What may run further images: the releases whose chart was not rendered, and what only Terraform can work out. */
  readonly unknown: readonly string[];
}

const hasVersion = (reference: string): boolean => /[:@][^/]*$/.test(reference);

function listOne(input: GateInput): ImageList {
  const cluster = clusterOf(input);
  const stacks = input.stackImages ?? [];
  // Values without a tag leave it to the chart, whereas a pod without one runs the latest.
  const uses = imageUses(cluster).filter(({ reference, inValues }) => !inValues || hasVersion(reference));
  const references = [
    ...[...uses, ...startedImages(cluster)].map(({ reference }) => reference),
    ...stacks.flatMap(({ runtime, settings }) => runtime.map((image) => mirroredImage(image, settings))),
  ];
  const isKnown = (reference: string): boolean => !reference.includes('<');
  const images = references
    .filter((reference) => isImageName(reference) && isKnown(reference))
    .map((reference) => qualifiedImage(hasVersion(reference) ? reference : `${reference}:latest`));
  const sourceOf = (image: string): [string, string][] =>
    stacks.flatMap(({ settings }) => originalImage(image, settings) ?? []).map((source) => [image, source]);
  return {
    images,
    sources: Object.fromEntries(images.flatMap(sourceOf)),
    unknown: [
      ...unseenReleases(cluster).map(({ release }) => `release ${qualified(release)}`),
      ...(input.unread ?? []).map(({ path, file }) => `resource ${path ?? file}`),
      ...references.filter((reference) => !isKnown(reference)).map((reference) => `image ${reference}`),
    ],
  };
}

/** `inputs` are clusters whose charts have been expanded. */
export function listImages(inputs: readonly GateInput[]): ImageList {
  const lists = inputs.map(listOne);
  const all = (key: 'images' | 'unknown'): string[] => [...new Set(lists.flatMap((list) => list[key]))].sort(compare);
  const sources = lists.flatMap((list) => Object.entries(list.sources)).sort(([a], [b]) => compare(a, b));
  return { images: all('images'), sources: Object.fromEntries(sources), unknown: all('unknown') };
}
